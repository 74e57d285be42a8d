"""Builds many mutants into one copy of the judge. Each is switched on by its number in the variable MUTANT."""

import hashlib
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tree_sitter
import tree_sitter_rust

PARSER = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
EXPRESSIONS = {
    "BinaryOperator": ["binary_expression", "compound_assignment_expr"],
    "UnaryOperator": ["unary_expression"],
    "StructField": ["struct_expression"],
}
# With MUTANTS_REACHED, each process adds to that file the numbers of the mutants that it comes to.
SWITCH = b"""
fn mutant(number: usize) -> bool {
    use std::io::Write;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static ON: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());
    static REACHED: [AtomicBool; 1 << 16] = [const { AtomicBool::new(false) }; 1 << 16];
    if !REACHED[number].load(Relaxed) && let Ok(path) = std::env::var("MUTANTS_REACHED") {
        let file = std::fs::File::options().append(true).open(path);
        let _ = file.and_then(|mut file| file.write_all(format!("{number}\\n").as_bytes()));
    }
    REACHED[number].store(true, Relaxed);
    *ON == Some(number)
}
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    # It stays the same when lines move.
    key: str
    file: str
    # These bytes of the file are replaced by `text`.
    start: int
    end: int
    text: bytes

    def overlaps(self, other: "Mutant") -> bool:
        return self.file == other.file and self.start <= other.end and other.start <= self.end


def offset(source: bytes, place: dict[str, int]) -> int:
    lines = source.decode().split("\n")
    return len("\n".join([*lines[: place["line"] - 1], lines[place["line"] - 1][: place["column"] - 1]]).encode())


def switched(listed: dict[str, Any], number: int, source: bytes) -> tuple[int, int, bytes] | None:
    """None where no expression can hold the switch, as for an operator between two `let`."""
    start, end = (offset(source, listed["span"][edge]) for edge in ("start", "end"))
    is_on, new = f"crate::mutant({number})".encode(), listed["replacement"].encode()
    if listed["genre"] == "FnValue":
        return start, start, b"if %b { return %b; } " % (is_on, new)
    if listed["genre"] == "MatchArmGuard":
        return start, end, b"(if %b { %b } else { %b })" % (is_on, new, source[start:end])
    node = PARSER.parse(source).root_node.descendant_for_byte_range(start, end - 1)
    while node and node.type not in EXPRESSIONS.get(listed["genre"], ["match_arm"]):
        node = None if node.type == "let_chain" else node.parent
    if node is None:
        return None
    if pattern := node.child_by_field_name("pattern"):
        return pattern.end_byte, pattern.end_byte, b" if !" + is_on
    rest = source[end : node.end_byte].removeprefix(b",")
    mutated, plain = source[node.start_byte : start] + new + rest, source[node.start_byte : node.end_byte]
    return node.start_byte, node.end_byte, b"(if %b { %b } else { %b })" % (is_on, mutated, plain)


def draw(root: Path, count: int, seed: int, files: list[str]) -> tuple[list[Mutant], int]:
    """Also says how many there are in all."""
    command = ["cargo", "mutants", "--list", "--json", "--package=inspect-checks", *(f"--file={it}" for it in files)]
    by_key: dict[str, dict[str, Any]] = {}
    for listed in json.loads(subprocess.check_output(command, cwd=root)):
        key = re.sub(r":\d+:\d+", "", listed["name"])
        while key in by_key:
            key += "'"
        by_key[key] = listed
    drawn: list[Mutant] = []
    for number, key in enumerate(sorted(by_key, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())):
        listed = by_key[key]
        if len(drawn) < count and (edit := switched(listed, number, (root / listed["file"]).read_bytes())):
            mutant = Mutant(number, listed["name"], key, listed["file"], *edit)
            if not any(mutant.overlaps(other) for other in drawn):
                drawn.append(mutant)
    return drawn, len(by_key)


def plant(root: Path, tree: Path, mutants: list[Mutant]) -> dict[Mutant, range]:
    """Writes the judge with these mutants into `tree`, and says which bytes each has there."""
    places = {}
    for path in (root / "checks/src").rglob("*.rs"):
        file, source, planted, done = str(path.relative_to(root)), path.read_bytes(), b"", 0
        for mutant in sorted((one for one in mutants if one.file == file), key=lambda one: one.start):
            planted += source[done : mutant.start]
            places[mutant] = range(len(planted), len(planted) + len(mutant.text))
            planted, done = planted + mutant.text, mutant.end
        (tree / file).write_bytes(planted + source[done:] + (SWITCH if file == "checks/src/lib.rs" else b""))
    return places


def those_that_compile(root: Path, tree: Path, mutants: list[Mutant]) -> list[Mutant]:
    """Drops the mutant that is nearest to each error, until there is none."""
    while True:
        places = plant(root, tree, mutants)
        command = ["cargo", "check", "--quiet", "--package=inspect-checks", "--message-format=json"]
        checked = subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)
        if checked.returncode == 0:
            return mutants
        broken = set()
        for line in checked.stdout.splitlines():
            message = json.loads(line).get("message", {})
            distances = {}
            for span in message["spans"] if message.get("level") == "error" else []:
                for mutant, place in places.items():
                    if mutant.file == span["file_name"]:
                        distance = max(place.start - span["byte_end"], span["byte_start"] - place.stop, 0)
                        distances[distance] = mutant
            if distances:
                broken.add(distances[min(distances)])
        if not broken:
            raise SystemExit(f"the judge does not compile in {tree}")
        mutants = [mutant for mutant in mutants if mutant not in broken]
