//! The programs that take options and files in the usual way.
//!
//! Where GNU and BSD differ on whether a letter takes a value, it is listed without one: the value
//! is then checked as a file, which is the safe mistake.

use super::options::ProgramOptions;

/// What a program takes its operands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// Never files.
    Text,
    Files,
    /// Files, or the current directory if there are none.
    Places,
    /// Files and directories, whose links are followed.
    Compared,
    /// A pattern unless `-e` or `-f` gave one, then files.
    Grep,
    /// As `Grep`, but the current directory if there are no files.
    Ripgrep,
    Sed,
    Awk,
    Jq,
    /// An input, then an output.
    InputOutput,
    Written,
    Removed,
    Copied,
    Moved,
    Linked,
}

impl Operands {
    /// Whether its operands are always written.
    pub fn changes_files(self) -> bool {
        matches!(self, Self::Written | Self::Removed | Self::Copied | Self::Moved | Self::Linked)
    }
}

/// How one program reads its arguments.
#[derive(Clone, Copy)]
pub struct Program {
    pub options: ProgramOptions,
    pub operands: Operands,
    /// Options whose value is a file to read, or to write.
    pub reads: &'static str,
    pub writes: &'static str,
    /// Options that make it follow the links in a directory.
    pub follows: &'static str,
    /// It has a parser of its own, which takes a value only from the next word.
    pub is_irregular: bool,
}

const fn plain(operands: Operands, short: &'static str, long: &'static str) -> Program {
    Program {
        options: ProgramOptions { short, long },
        operands,
        reads: "",
        writes: "",
        follows: "",
        is_irregular: false,
    }
}

const fn irregular(operands: Operands, short: &'static str, long: &'static str) -> Program {
    Program { is_irregular: true, ..plain(operands, short, long) }
}

/// The table's entry for `name`.
pub fn program(name: &str) -> Option<Program> {
    use Operands::*;
    Some(match name {
        "cat" => plain(
            Files,
            "AbeEnstTuv",
            "number number-nonblank show-all show-ends show-tabs squeeze-blank",
        ),
        "head" => plain(Files, "0123456789c:n:qvz", "bytes= lines= quiet verbose"),
        "tail" => plain(Files, "0123456789c:n:fFqrvz", "bytes= lines= quiet verbose follow"),
        "wc" => plain(Files, "clLmw", "bytes chars lines words max-line-length"),
        "nl" => plain(
            Files,
            "b:i:n:ps:v:w:",
            "body-numbering= number-format= number-separator= number-width=",
        ),
        "tac" | "rev" => plain(Files, "", ""),
        "cut" => plain(
            Files,
            "b:c:d:f:nsz",
            "bytes= characters= delimiter= fields= complement only-delimited output-delimiter=",
        ),
        "paste" => plain(Files, "d:s", "delimiters= serial"),
        "comm" => plain(Files, "123i", ""),
        "cmp" => plain(Files, "bln:s", "silent quiet"),
        "column" => plain(Files, "c:s:tx", "table"),
        "fold" => plain(Files, "bsw:", "width="),
        "od" => plain(Files, "A:abcdj:N:ot:vx", ""),
        "hexdump" => plain(Files, "bcCdn:os:vx", ""),

        "file" => plain(Files, "bhiIkL", "brief mime mime-type mime-encoding"),
        "stat" => plain(Files, "c:fLtx", "format= printf= dereference terse"),
        "realpath" | "readlink" => plain(Files, "efmnqs", "canonicalize"),
        "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "cksum" => {
            plain(Files, "bt", "binary tag text")
        }
        "shasum" => plain(Files, "a:bt", ""),
        "basename" | "dirname" => plain(Text, "as:z", "suffix="),
        "tr" => plain(Text, "cCdst", "complement delete squeeze-repeats"),
        "seq" => plain(Text, "0123456789f:s:w", ""),
        "sleep" | "whoami" => plain(Text, "", ""),
        "nproc" => plain(Text, "", "all"),
        "uname" => plain(Text, "amnoprsv", "all"),
        "id" => plain(Text, "gGnru", ""),
        "which" => plain(Text, "as", ""),
        "uniq" => plain(InputOutput, "cdDf:is:uw:z", "count repeated unique ignore-case"),
        "xxd" => irregular(InputOutput, "c:g:l:s:", ""),
        "du" => plain(
            Places,
            "0abcd:hkmsx",
            "all apparent-size bytes exclude= human-readable max-depth= summarize total",
        ),
        "tree" => irregular(
            Places,
            "aCdDfFhiI:L:npP:rstu",
            "charset= dirsfirst du filelimit= gitignore noreport prune",
        ),
        "ls" => Program {
            follows: "L",
            ..plain(
                Places,
                "1aAbBcCdfFgGhHiklLmnopqQrRsStuUvwxX",
                "all almost-all classify color directory full-time group-directories-first human-readable ignore= \
                 recursive reverse size sort= time= time-style=",
            )
        },
        "sort" => Program {
            writes: "o output",
            ..plain(
                Files,
                "bcCdfghik:Mmno:rRst:uVz",
                "field-separator= human-numeric-sort ignore-case key= numeric-sort output= reverse stable unique \
                 version-sort",
            )
        },
        "diff" => plain(
            Compared,
            "0123456789abBcC:diNpqrsuU:wW:x:y",
            "brief color context exclude= ignore-all-space ignore-blank-lines ignore-case ignore-space-change label= \
             new-file recursive side-by-side strip-trailing-cr suppress-common-lines text unified",
        ),
        "grep" | "egrep" | "fgrep" => Program {
            reads: "f file exclude-from",
            follows: "R dereference-recursive",
            ..plain(
                Grep,
                "0123456789aA:bB:cC:e:Ef:FGhHiIlLm:noPqrRsTUvwxzZ",
                "after-context= before-context= binary-files= byte-offset color colour context= count \
                 dereference-recursive exclude= exclude-dir= exclude-from= extended-regexp file= files-with-matches \
                 files-without-match fixed-strings ignore-case include= invert-match line-buffered line-number \
                 line-regexp max-count= no-filename no-group-separator no-messages null only-matching perl-regexp \
                 quiet recursive regexp= silent text with-filename word-regexp",
            )
        },
        "rg" => Program {
            reads: "f file ignore-file",
            follows: "L follow",
            ..plain(
                Ripgrep,
                ".0aA:bB:cC:d:e:E:f:Fg:HiIj:lLm:M:nNopPqr:sSt:T:uUvVwx",
                "after-context= before-context= case-sensitive color= column context= count count-matches engine= \
                 file= files files-with-matches files-without-match fixed-strings follow glob= heading hidden iglob= \
                 ignore-case ignore-file= invert-match json line-number line-regexp max-columns= max-columns-preview \
                 max-count= max-depth= max-filesize= multiline multiline-dotall no-config no-filename no-heading \
                 no-ignore no-ignore-vcs no-line-number no-messages null only-matching passthru pcre2 pretty quiet \
                 regexp= replace= smart-case sort= sortr= stats text threads= trim type= type-add= type-list \
                 type-not= unrestricted version vimgrep with-filename word-regexp context-separator= include-zero \
                 no-ignore-dot no-ignore-global no-ignore-parent no-require-git path-separator= sort-files",
            )
        },
        "sed" => plain(
            Sed,
            "e:Ei::nrsuz",
            "expression= in-place null-data quiet regexp-extended separate silent",
        ),
        "awk" => plain(Awk, "F:v:", ""),
        "jq" => plain(
            Jq,
            "acCejMnrRsS",
            "arg= argjson= compact-output exit-status indent= join-output null-input raw-input raw-output slurp \
             sort-keys tab",
        ),
        "mkdir" => plain(Written, "m:pv", "parents verbose"),
        "touch" => plain(Written, "acd:mt:", "no-create"),
        "tee" => plain(Written, "ai", "append"),
        "truncate" => plain(Written, "cs:", "no-create size="),
        "rmdir" => plain(Removed, "v", "ignore-fail-on-non-empty"),
        "rm" | "unlink" => plain(Removed, "dfiIrRv", "dir force recursive verbose"),
        // BSD's `cp -r` copies what links lead to.
        "cp" => Program {
            follows: "r",
            ..plain(
                Copied,
                "afinprRt:Tuv",
                "archive force no-clobber no-target-directory preserve recursive target-directory= update verbose",
            )
        },
        "mv" => plain(
            Moved,
            "fint:Tuv",
            "force no-clobber no-target-directory target-directory= update verbose",
        ),
        "ln" => plain(
            Linked,
            "fnrst:Tv",
            "force no-dereference no-target-directory relative symbolic target-directory=",
        ),
        _ => return None,
    })
}
