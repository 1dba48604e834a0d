//! Looks a mnemonic up in `mnemonics.txt`, the solver's only knowledge of what instructions do.

fn entries(mnemonic: &str) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("mnemonics.txt").lines().filter(|line| !line.starts_with('#'));
    let lists = lines.filter_map(|line| line.split_once(':'));
    lists
        .filter(move |(_, names)| names.split_whitespace().any(|name| name == mnemonic))
        .map(|(entry, _)| entry)
}

pub fn tags(mnemonic: &str) -> Vec<&'static str> {
    let mut tags: Vec<_> = entries(mnemonic).filter(|entry| entry.starts_with('+')).collect();
    if !tags.iter().any(|tag| tag.starts_with("+kind")) {
        tags.insert(0, "+kind=other");
    }
    tags
}

pub fn changes_flow(mnemonic: &str) -> bool {
    entries(mnemonic).any(|entry| entry.starts_with("+flow"))
}

pub fn has_variable_latency(mnemonic: &str) -> bool {
    entries(mnemonic).any(|entry| entry == "variable-latency")
}

pub fn takes_pairs(mnemonic: &str) -> bool {
    entries(mnemonic).any(|entry| entry == "pairs")
}

pub fn writes_first(mnemonic: &str) -> bool {
    entries(mnemonic).any(|entry| entry == "writes-first")
}

/// The classes of instructions that are taken to have the same latencies, each with its members.
pub fn classes() -> Vec<(&'static str, &'static str)> {
    let lines =
        include_str!("mnemonics.txt").lines().filter_map(|line| line.strip_prefix("class="));
    lines.filter_map(|line| line.split_once(": ")).collect()
}
