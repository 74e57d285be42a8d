use std::fs;
use std::path::{Path, PathBuf};

use inspect_checks::json::shape::mistakes;

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { files(&path, extension) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

#[test]
fn no_shapes_file_has_a_mistake() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let all = files(&source, "shapes");
    assert!(all.len() >= 2);
    for path in all {
        let protocol = source.join(path.strip_prefix(&source).unwrap().iter().next().unwrap());
        let code: String = files(&protocol, "rs").iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        // A name in lower case is that of a message, and is looked up by what comes over the wire.
        let is_entry = |name: &str| name.starts_with(char::is_lowercase) || code.contains(&format!("\"{name}\""));
        assert_eq!(mistakes(fs::read_to_string(&path).unwrap().leak(), is_entry), [""; 0], "{}", path.display());
    }
}

#[test]
fn each_kind_of_mistake_is_named() {
    for (source, mistake) in [
        ("top = { a?: [string | { b: strnig }] }", "top names the unknown type strnig"),
        ("top = { ...Gone }", "top names the unknown type Gone"),
        ("top = A  A = string  A = number", "A is defined twice"),
        ("top = uri  uri = string", "uri is defined twice"),
        ("top = { a@..2: string, a@2..: number, b@..1: any, b@2..: null }", "top has the member a twice"),
        ("top = string  Tree = [Tree]", "Tree is never used"),
    ] {
        assert_eq!(mistakes(source, |name| name == "top"), [mistake]);
    }
}

#[test]
#[should_panic(expected = "expected :")]
fn a_syntax_error_fails_the_test() {
    mistakes("top = { a string }", |_| true);
}
