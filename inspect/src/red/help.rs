//! Reads a provider's modes from its own `--help`.

use inspect_checks::catalog;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mode {
    pub name: String,
    /// One of these must catch it. With none named, any check may.
    pub checks: Vec<&'static str>,
    /// The rules that it says it breaks, written `§ID`. The first is its aim.
    pub rules: Vec<String>,
    /// The words in `[needs …]`: a transport, a revision, `fuzz`, `token` or `confinement`.
    pub needs: Vec<String>,
}

impl Mode {
    /// Whether it dials the address that `--dial` gives it.
    pub fn needs_confinement(&self) -> bool {
        self.needs.iter().any(|word| word == "confinement")
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The values that `help` lists for `flag`: as `- name: text` or `name  text` lines, or else inline.
pub fn modes(help: &str, flag: &str) -> Vec<Mode> {
    let mut listed: Vec<(&str, usize, String)> = Vec::new();
    let mut section = String::new();
    let mut inside = false;
    for line in help.lines() {
        let text = line.trim();
        let is_flag = text.starts_with('-') && !text.starts_with("- ");
        if is_flag || text.contains(flag) {
            inside = text.contains(flag);
        } else if indent(line) == 0 && text.to_lowercase().contains("modes") {
            inside = flag == "--misbehave";
        }
        if !inside {
            continue;
        }
        section += &format!("{text} ");
        let item = text.strip_prefix("- ").or(text.strip_prefix("* "));
        let entry = item.unwrap_or(text);
        let (name, about) = entry.split_once([':', ' ', '\t']).unwrap_or((entry, ""));
        let is_entry = item.is_some()
            || indent(line) > 0 && (about.starts_with([' ', '\t']) || about.is_empty() && name.contains('-'));
        match listed.last_mut() {
            Some((_, depth, more)) if item.is_none() && indent(line) > *depth => *more += &format!(" {text}"),
            _ if is_entry && is_name(name) && !is_flag => listed.push((name, indent(line), about.into())),
            _ => {}
        }
    }
    if listed.is_empty() {
        return inline(&section).map(|name| Mode { name: name.into(), ..Mode::default() }).collect();
    }
    listed.into_iter().map(|(name, _, about)| described(name, &about)).collect()
}

/// `[possible values: a, b]` as clap writes it, or `{a,b}` as argparse does.
fn inline(section: &str) -> impl Iterator<Item = &str> {
    let between = |open, close| Some(section.split_once(open)?.1.split_once(close)?.0);
    let list = between("[possible values:", ']').or(between("{", '}')).unwrap_or_default();
    list.split(',').map(str::trim).filter(|name| is_name(name))
}

fn described(name: &str, about: &str) -> Mode {
    let trips = about.rsplit_once("trips").map_or(about, |(_, rest)| rest);
    let words = || trips.split(|c: char| !c.is_alphanumeric() && !"-§".contains(c));
    let needs = about.split_once("[needs ").and_then(|(_, rest)| rest.split_once(']'));
    Mode {
        name: name.into(),
        checks: words().filter_map(catalog::find_check).map(|check| check.name).collect(),
        rules: words().filter_map(|word| word.strip_prefix('§')).map(str::to_owned).collect(),
        needs: needs.map_or(Vec::new(), |(words, _)| words.split(' ').map(str::to_owned).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(help: &str) -> Vec<String> {
        modes(help, "--misbehave").into_iter().map(|mode| mode.name).collect()
    }

    #[test]
    fn a_wrapped_clap_list_gives_checks_and_rules() {
        let help = "Options:\n  --misbehave <M>\n      Possible values:\n      - one: After the handshake, lies\n        \
                    (trips `budget-honesty`/`frame-validity` §B3) [needs stdio]\n      - two\n  --variant <V>\n      - three: x\n";
        let found = modes(help, "--misbehave");
        assert_eq!(names(help), ["one", "two"]);
        assert_eq!(found[0].checks, ["budget-honesty", "frame-validity"]);
        assert_eq!((&found[0].rules[..], &found[0].needs[..]), (&["B3".to_owned()][..], &["stdio".to_owned()][..]));
    }

    #[test]
    fn other_help_styles_are_read() {
        assert_eq!(names("usage: p [-h] [--misbehave {a-b,c}]\n\noptions:\n  -h  help\n"), ["a-b", "c"]);
        assert_eq!(names("  --misbehave <M>  [possible values: a, b]\n  -h, --help\n"), ["a", "b"]);
        assert_eq!(
            names("Modes:\n  bad-score   too high (frame-validity)\n  mute  says nothing\n"),
            ["bad-score", "mute"]
        );
        assert!(names("usage: p [--root DIR]\n").is_empty());
    }
}
