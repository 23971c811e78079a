# shellcheck shell=sh disable=SC2016,SC2034
# The plugins and JUnit are Debian's, which the registry serves too.
toolchains=maven
prepare='echo target >.gitignore; mkdir -p src/test/java
    plugin() {
        version=$(ls /usr/share/maven-repo/org/apache/maven/plugins/maven-$1-plugin | sort -V | tail -n 1)
        echo "<plugin><artifactId>maven-$1-plugin</artifactId><version>$version</version></plugin>"
    }
    cat >pom.xml <<END
<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
<dependency><groupId>test</groupId><artifactId>one</artifactId><version>1.0.0</version></dependency></dependencies>
<build><plugins>$(plugin resources)$(plugin compiler)$(plugin surefire)</plugins></build></project>
END
    echo "public class AppTest { @org.junit.Test public void runs() throws Exception {
        java.nio.file.Files.copy(getClass().getResourceAsStream(\"name\"), java.nio.file.Paths.get(\"target/name\")); } }" \
        >src/test/java/AppTest.java
    mvn -q -B test'
cached='rm -r target; mvn -q -B -o test >&2; cat target/name'
add='sed -i s/one/two/ pom.xml; rm target/name; mvn -q -B test >&2; cat target/name'
