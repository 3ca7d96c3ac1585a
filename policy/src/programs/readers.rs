//! Programs that only read or print, with the options that keep them so. An unlisted option is not trusted.

use super::{Arg, Usage, Value, among, options};
use crate::analysis::Access;
use crate::tree::FileFilter;

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// Their contents are read.
    Files,
    /// Only names and sizes are read, of the current folder if there are none.
    Listed,
    Text,
}

pub(super) fn knows(name: &str) -> bool {
    among(name, "echo printf test [ cd true false :") || spec(name).is_some()
}

pub(super) fn describe(name: &str, args: &[Arg], usage: &mut Usage) -> bool {
    match name {
        "echo" | "true" | "false" | ":" => (usage.read_only, usage.texts) = (true, (0..args.len()).collect()),
        "cd" => usage.read_only = true,
        "printf" => printf(args, usage),
        "test" | "[" => test(args, usage),
        _ => return spec(name).map(|(operands, spec)| read(name, operands, spec, args, usage)).is_some(),
    }
    true
}

fn spec(name: &str) -> Option<(Operands, &'static str)> {
    use Operands::{Files, Listed, Text};
    Some(match name {
        "cat" => (Files, "AbeEnstTuv --number --show-all --squeeze-blank"),
        "head" => (Files, "0123456789qvz -n= -c= --lines= --bytes= --quiet"),
        "tail" => (Files, "0123456789qvzfFr -n= -c= --lines= --bytes= --quiet --follow"),
        "nl" => (Files, "p -b= -n= -s= -v= -w= -i="),
        "wc" => (Files, "clmwL --lines --words --bytes --chars"),
        "base64" => (Files, "dD -i< -o> -w= --decode --wrap="),
        "tac" | "rev" => (Files, ""),
        "cut" => (Files, "nsz -b= -c= -d= -f= --delimiter= --fields= --characters= --complement"),
        "sort" => (Files, "bcCdfghiMnrRsuVz -k= -t= -o> --output> --key= --reverse --unique --numeric-sort"),
        "uniq" => (Files, "cdDiuz -f= -s= -w= --count --repeated --unique"),
        "comm" => (Files, "123i"),
        "paste" => (Files, "s -d="),
        "column" => (Files, "tx -s= -c="),
        "od" => (Files, "abcdovx -A= -t= -N= -j="),
        "cmp" => (Files, "bls -n= --silent"),
        "diff" => (Files, "abBciNpqrsuwy -U= -x= --exclude= --brief --recursive --unified --color --side-by-side"),
        "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "shasum" => (Files, "bt -a= --tag"),
        "file" => (Files, "bhiILk --brief --mime --mime-type"),
        "jq" => {
            (Files, "acCejMnrRsS --raw-output --compact-output --slurp --sort-keys --tab --indent= --arg --argjson")
        }
        "ls" => (
            Listed,
            "1aAbBcCdfFgGhiklmnopqQrRsStTuUvxX --all --almost-all --color --human-readable \
                --recursive --sort --group-directories-first --time-style",
        ),
        "tree" => (Listed, "adfFhiCnpsD -L= -I= -P= --dirsfirst --gitignore --noreport --prune"),
        "du" => (Listed, "abchkmsx -d= --max-depth= --summarize --human-readable --exclude="),
        "stat" => (Listed, "Lftx -c= --format= --printf="),
        "realpath" | "readlink" => (Listed, "efmnqs"),
        "pwd" => (Text, "LP"),
        "basename" | "dirname" => (Text, "az -s="),
        "tr" => (Text, "cCdst"),
        "which" | "type" => (Text, "apPt"),
        "command" => (Text, "vV"),
        "date" => (Text, "uRI --utc --iso-8601 --rfc-3339"),
        "whoami" | "id" | "nproc" | "sleep" => (Text, "ugGnr"),
        "uname" => (Text, "amnoprsv"),
        "seq" => (Text, "w -s="),
        _ => return None,
    })
}

fn read(name: &str, kind: Operands, spec: &str, args: &[Arg], usage: &mut Usage) {
    let parsed = options::parse(spec, args);
    usage.read_only = parsed.record(usage);
    let mut operands = parsed.operands.clone();
    if kind != Operands::Text {
        // On macOS options end at the first operand, and what follows is a file.
        let late = parsed.options.iter().filter(|option| option.at.is_some_and(|at| at > parsed.first_operand));
        for option in late {
            usage.texts.retain(|at| Some(*at) != option.at);
            if let Some(path) = option.value {
                usage.path(path, Access::Read);
            }
        }
    }
    match name {
        "jq" if !operands.is_empty() && parsed.is_listed() => {
            // A filter can read the environment, and load files.
            let loads = |filter: &&str| {
                let mut words = filter.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
                words.any(|word| among(word.split('.').next().unwrap_or(word), "env ENV import include modulemeta"))
            };
            usage.flow.private = operands.iter().any(loads);
            usage.read_only &= !usage.flow.private;
            // Each `--arg` has a name and a value, which are taken for operands here.
            let texts = |arg: &Arg| among(&arg.text, "--arg --argjson");
            let values = args.windows(3).filter(|three| texts(&three[0])).flat_map(|three| &three[1..]);
            operands.retain(|operand| !values.clone().any(|value| std::ptr::eq(value.text.as_str(), *operand)));
            operands.drain(..operands.len().min(1));
        }
        "uniq" if operands.len() > 1 => {
            usage.read_only = false;
            operands.drain(1..).for_each(|path| usage.path(path, Access::Write));
        }
        "ls" if operands.is_empty() && parsed.has("-a -A --all --almost-all") && !parsed.has("-l") => {
            usage.found = Some(vec![(".".into(), crate::tree::FileFilter::default())]);
        }
        // Any other operand sets the clock.
        "date" => usage.read_only &= operands.iter().all(|operand| operand.starts_with('+')),
        "command" => usage.read_only &= options::parse_leading(spec, args).has("-v -V"),
        _ => {}
    }
    if kind == Operands::Listed && operands.is_empty() {
        operands.push(".");
    }
    usage.flow.private |= kind == Operands::Files && !operands.is_empty();
    for path in operands.into_iter().filter(|_| kind != Operands::Text || !parsed.is_listed()) {
        if name == "diff" {
            let mut file_filter = FileFilter { follows_links: true, ..FileFilter::default() };
            for name in parsed.values("-x --exclude") {
                file_filter.exclude(name);
            }
            usage.tree(path, Access::Read, &file_filter);
        } else {
            let access = if kind == Operands::Listed { Access::List } else { Access::Read };
            usage.path(path, if parsed.is_listed() { access } else { Access::Unknown });
        }
    }
}

pub(super) const SUBSCRIPT: &str = "a variable's subscript can run code";

fn printf(args: &[Arg], usage: &mut Usage) {
    let at = usize::from(args.first().is_some_and(|arg| among(&arg.text, "- --")));
    let format = args.get(at).map_or("", |arg| arg.text.as_str());
    let values = || args.iter().skip(at + 1);
    let conversions = || format.split('%').skip(1).filter_map(|rest| rest.chars().find(char::is_ascii_alphabetic));
    // `-v` and `%n` assign, and zsh evaluates the argument of a number as arithmetic.
    let is_plain = |arg: &Arg| arg.value == Value::Known && is_numeral(&arg.text);
    if format.starts_with("-v") || conversions().any(|c| c == 'n') {
        usage.doubt = Some("it sets a variable");
    } else if conversions().all(|c| "sbq".contains(c)) && !format.contains('*') || values().all(is_plain) {
        usage.read_only = true;
        usage.texts = (at + 1..args.len()).collect();
    } else if values().any(|arg| arg.text.contains('[')) {
        usage.doubt = Some(SUBSCRIPT);
    }
}

/// Whether it can name no variable, as `infinity` can.
fn is_numeral(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit() || "+-.".contains(c))
}

fn test(args: &[Arg], usage: &mut Usage) {
    usage.read_only = true;
    for pair in args.windows(2) {
        let (first, second) = (pair[0].text.as_str(), pair[1].text.as_str());
        if among(first, "-v -R") || first == "-t" && !is_numeral(second) {
            usage.doubt = Some(SUBSCRIPT);
        } else if among(second, "-nt -ot -ef") {
            usage.path(first, Access::Name);
        } else if among(first, "-a -b -c -d -e -f -g -h -k -p -r -s -u -w -x -G -L -N -O -S -nt -ot -ef") {
            usage.path(second, Access::Name);
        }
    }
}
