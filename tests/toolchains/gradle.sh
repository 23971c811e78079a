# shellcheck shell=sh disable=SC2016,SC2034
toolchains=gradle
prepare='echo .gradle >.gitignore; : >settings.gradle
    cat >build.gradle <<"END"
repositories { maven { url = registry; allowInsecureProtocol = true } }
configurations { used }
dependencies { used "test:one:1.0.0" }
def jar = configurations.used
tasks.register("show") { doLast { print new java.util.zip.ZipFile(jar.singleFile).with { getInputStream(getEntry("name")).text } } }
END
    gradle -q show'
cached='gradle -q --offline show'
add='sed -i s/:one:/:two:/ build.gradle; gradle -q show'
