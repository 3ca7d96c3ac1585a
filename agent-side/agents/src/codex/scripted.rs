//! Whether a hook's caller is `codex exec`. Its input does not say, and a thread that `exec` began can be resumed in a
//! terminal, so this goes by the caller's command line.

use serde_json::Value;
use wicket_platform::process::{Process, command_line};

use super::transcript::session_field;

pub(super) fn is_caller(payload: &Value) -> bool {
    // Outside Linux, reading a command line takes several times as long as a hook, and loses its quoting.
    if !cfg!(target_os = "linux") && session_field(payload, "source").is_some_and(|source| source != "exec") {
        return false;
    }
    Process::caller().and_then(|caller| command_line(caller.pid())).is_some_and(|words| is_scripted(&words))
}

fn is_scripted(words: &[String]) -> bool {
    let mut arguments = words.iter().skip(1).map(String::as_str);
    while let Some(argument) = arguments.next() {
        if OPTIONS_WITH_VALUES.split(' ').any(|option| option == argument) {
            arguments.next();
        } else if !argument.starts_with('-') {
            return ["exec", "e", "review"].contains(&argument);
        }
    }
    false
}

const OPTIONS_WITH_VALUES: &str = "-a --ask-for-approval --add-dir -c --config -C --cd --disable --enable -i --image \
                                   --local-provider -m --model -p --profile -s --sandbox";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_command_counts_and_not_a_value_or_a_request() {
        let of = |line: &str| is_scripted(&shlex::split(line).unwrap());
        assert!(["codex exec go", "codex -c a=b --search e resume", "codex --model=x exec"].map(of) == [true; 3]);
        assert!(
            ["codex", "codex 'exec it'", "codex -p exec", "codex resume exec", "codex app-server"].map(of)
                == [false; 5]
        );
    }
}
