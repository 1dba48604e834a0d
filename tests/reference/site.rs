//! The pages, and the JSON beside them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{catalog, isaloom, run, site, targets};

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Each text that stands between `start` and `end`.
fn between<'a>(html: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    html.split(start).skip(1).map(move |rest| rest.split_once(end).unwrap().0)
}

fn unescape(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Debug)]
struct Example {
    text: String,
    bytes: String,
    wave64: bool,
}

/// The examples on a family's pages, by the targets that their forms name.
fn examples_on_pages(family: &str) -> BTreeMap<String, Vec<Example>> {
    let mut examples: BTreeMap<String, Vec<Example>> = BTreeMap::new();
    for path in files(&site().join(family).join("mnemonics")) {
        let page = fs::read_to_string(path).unwrap();
        for form in between(&page, "<section ", "</section>") {
            let block = between(form, "<pre>", "</pre>").next().unwrap();
            for target in between(form, "\"../targets/", ".html") {
                examples.entry(target.into()).or_default().push(Example {
                    text: unescape(between(block, "<samp>", "</samp>").next().unwrap()),
                    bytes: between(block, "<small>", "</small>").next().unwrap().into(),
                    wave64: block.ends_with("(wave64)"),
                });
            }
        }
    }
    examples
}

pub fn forms(catalog: &Value) -> impl Iterator<Item = &Value> {
    catalog["mnemonics"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|mnemonic| mnemonic["forms"].as_array().unwrap())
}

#[test]
fn every_form_is_on_a_page_and_its_example_assembles() {
    let mut by_family = BTreeMap::new();
    for (target, family) in targets() {
        let on_pages =
            by_family.entry(family.clone()).or_insert_with(|| examples_on_pages(&family));
        let mut on_pages = on_pages.remove(&target).unwrap();
        let catalog = catalog(site(), &family, &target);
        let example = |form: &Value| Example {
            text: form["example"]["text"].as_str().unwrap().into(),
            bytes: form["example"]["bytes"].as_str().unwrap().into(),
            wave64: form["example"]["wave64"] == true,
        };
        let mut in_json: Vec<Example> = forms(&catalog).map(example).collect();
        on_pages.sort();
        in_json.sort();
        assert!(on_pages == in_json, "{target}: the pages and the JSON differ");
        let keys: BTreeSet<&str> =
            forms(&catalog).map(|form| form["key"].as_str().unwrap()).collect();
        assert_eq!(keys.len(), in_json.len(), "{target}: keys repeat");

        for (wave64, option) in [(false, &[][..]), (true, &["--wave64"])] {
            let examples: Vec<&Example> =
                on_pages.iter().filter(|example| example.wave64 == wave64).collect();
            let input: String =
                examples.iter().map(|example| format!("{}\n", example.text)).collect();
            let output = run(&[&["encode", "-t", &target], option].concat(), &input).out;
            let made: Vec<&str> = output.lines().collect();
            assert_eq!(made.len(), examples.len());
            for (example, made) in examples.into_iter().zip(made) {
                assert_eq!(made, example.bytes, "{target}: {}", example.text);
                assert!(!example.text.starts_with('.'), "{target}: an example is data");
            }
        }
    }
}

/// The bits in a JSON array of `[high, low]` ranges.
fn bits(ranges: &Value) -> impl Iterator<Item = usize> {
    let end = |range: &Value, index: usize| range[index].as_u64().unwrap() as usize;
    ranges.as_array().unwrap().iter().flat_map(move |range| end(range, 1)..=end(range, 0))
}

#[test]
fn the_decoder_agrees_about_fixed_and_ignored_bits() {
    // An Itanium example is a bundle, in which the form's bits lie elsewhere.
    for (target, family) in targets().into_iter().filter(|(_, family)| family != "itanium") {
        let catalog = catalog(site(), &family, &target);
        let mut input = String::new();
        for form in forms(&catalog) {
            let hex = form["example"]["bytes"].as_str().unwrap();
            let mut bytes = hex::decode(hex).unwrap();
            let number = |name: &str| {
                form["fixed"][name].as_str().unwrap()[2..]
                    .chars()
                    .rev()
                    .map(|digit| digit.to_digit(16).unwrap() as u8)
            };
            let digits = bytes.iter().flat_map(|byte| [byte & 15, byte >> 4]);
            let masked = digits.zip(number("mask")).map(|(digit, mask)| digit & mask);
            assert!(
                masked
                    .zip(number("value").chain(std::iter::repeat(0)))
                    .all(|(found, fixed)| found == fixed),
                "{target}: {form}"
            );

            bits(&form["ignored"]).for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8));
            input += &format!("{hex}\n{}\n", hex::encode(bytes));
        }
        let output = run(&["decode", "-t", &target], &input).out;
        let without_annotations = |line| {
            [" !len(", " !bits(", " ;"]
                .iter()
                .fold(line, |line: &str, mark| line.split(mark).next().unwrap())
        };
        let texts: Vec<&str> = output.lines().map(without_annotations).collect();
        assert_eq!(texts.len(), 2 * forms(&catalog).count());
        let changed: Vec<_> = texts.chunks(2).filter(|pair| pair[0] != pair[1]).collect();
        assert!(changed.is_empty(), "{target}: ignored bits change {changed:#?}");
    }
}

#[test]
fn a_field_lists_the_values_of_the_class_around_it() {
    let catalog = catalog(site(), "amd", "gfx942");
    let fields = &catalog["mnemonics"]["global_load_dword"]["forms"][0]["fields"];
    let field = |high: u32, low: u32| {
        fields
            .as_array()
            .unwrap()
            .iter()
            .find(|field| field["bits"] == json!([[high, low]]))
            .unwrap()
    };
    let rows =
        catalog["tables"][field(54, 48)["table"].as_str().unwrap()]["rows"].as_array().unwrap();
    assert_eq!(
        rows[0],
        json!({"values": [[0, 100, 2]], "text": "s[0:1]", "last_text": "s[100:101]"})
    );
    assert_eq!(rows.last().unwrap(), &json!({"values": [[127, 127, 1]], "text": "off"}));
    // Without a scalar base, the address takes two registers.
    assert_eq!(field(39, 32)["registers"], json!([{"file": "v", "counts": [1, 2]}]));
}

#[test]
fn no_link_is_broken_and_no_page_is_lost() {
    let all: BTreeSet<PathBuf> = files(site()).into_iter().collect();
    let mut linked = BTreeSet::new();
    for path in all.iter().filter(|path| path.extension().unwrap() == "html") {
        let page = fs::read_to_string(path).unwrap();
        let links: BTreeSet<&str> = between(&page, " href=\"", "\"")
            .chain(between(&page, " src=\"", "\""))
            .chain(between(&page, " data-index=\"", "\""))
            .collect();
        for link in links.into_iter().filter(|link| !link.starts_with('#')) {
            let mut goal = path.parent().unwrap().to_owned();
            for part in link.split(['?', '#']).next().unwrap().split('/') {
                if part == ".." { assert!(goal.pop()) } else { goal.push(part) }
            }
            assert!(all.contains(&goal), "{} links to {link}", path.display());
            linked.insert(goal);
        }
    }
    assert_eq!(all.difference(&linked).next(), None);
}

#[test]
fn ldtram_has_its_widths_scale_and_ignored_bits() {
    let catalog = catalog(site(), "nvidia", "sm_90a");
    let form = forms(&catalog).find(|form| form["key"] == "LDTRAM_R_a[URI]").unwrap();
    let field = |name: &str| {
        form["fields"].as_array().unwrap().iter().find(|field| field["name"] == name).unwrap()
    };
    let texts = |table: &Value| -> Vec<&Value> {
        catalog["tables"][table.as_str().unwrap()]["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["text"])
            .collect()
    };
    assert_eq!(form["signature"], "LDTRAM{.AB|.C} R, a[UR+I]");
    assert_eq!(texts(&field(".AB|.C")["table"]), [".AB", ".C"]);
    assert_eq!(field("R")["role"], "write");
    assert_eq!(texts(&field("R")["widths"]), ["2", "1"]);
    assert_eq!(field("UR")["bits"], json!([[29, 24]]));
    assert_eq!(field("I")["range"], json!({"min": 0, "max": 1020, "step": 4, "relative": false}));
    assert_eq!(field("write")["bits"], json!([[112, 110]]));
    assert!(form["ignored"].as_array().unwrap().contains(&json!([63, 30])));
}

const TOY: &str = r#"
framing plain granule=2
target old
target new
class R(n) = n=15 "zero" | "r{dec n}" reg=r(n)
about add "Adds <script>alert(1)</script> & more."
form "add{8 |.sat} {R 3:0 write}, {R 7:4 read}" len=2 15:9=0
form "add {R 3:0 update}, <{dec signed(7:4)*2 read}>" len=2 15:9=1 ignore=8 on new
form "neg {R 3:0 update}" len=2 15:4=0x200 on old
form "neg {R 3:0 update}" len=2 15:4=0x300 on new
form "NEG.x {R 3:0 update}" len=2 15:4=0x301 on new
form "{4 inc|dec} {R 3:0 update}" len=2 15:5=0x200
"#;

#[test]
fn a_spec_gets_pages_that_share_forms_and_say_what_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (spec, site) = (folder.path().join("toy.isa"), folder.path().join("site"));
    fs::write(&spec, TOY).unwrap();
    isaloom(&["reference", "--spec", spec.to_str().unwrap(), "-o", site.to_str().unwrap()]);

    let keys = |target| {
        forms(&catalog(&site, "plain", target))
            .map(|form| form["key"].to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(keys("old"), r#""add_r_r" "dec_r" "inc_r" "neg_r""#);
    assert_eq!(keys("new"), r#""NEG.x_r" "add_r_r" "add_r_<I>" "dec_r" "inc_r" "neg_r""#);

    let page =
        |name: &str| fs::read_to_string(site.join(format!("plain/mnemonics/{name}.html"))).unwrap();
    assert_eq!(page("add").matches("<section ").count(), 2);
    assert!(page("add").contains("new form: <code>add_r_&lt;I&gt;</code>"));
    assert!(page("add").contains("<code>-16</code> to <code>14</code>, scaled by 2"));
    assert!(page("add").contains("Adds &lt;script&gt;") && !page("add").contains("<script>alert"));
    // `NEG` has the name that a file system which ignores case would take for this one's.
    assert!(page("neg-2").contains("other fixed bits: <code>neg_r</code>"));
    assert!(page("neg-2").contains("Meaning unknown."));
}

#[test]
fn a_target_can_be_chosen_and_other_files_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let site = folder.path().to_str().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    isaloom(&["reference", "-t", "g13", "-t", "G13", "-o", site]);
    assert_eq!(files(&folder.path().join("agx/targets")).len(), 2);
    assert!(!folder.path().join("amd").exists());
    assert_eq!(fs::read_to_string(folder.path().join("notes.txt")).unwrap(), "mine");

    let refusal = |args: &[&str]| {
        let output = run(args, "");
        assert_eq!(output.status, 1);
        output.err
    };
    assert!(
        refusal(&["reference", "-t", "g13", "--playground", site, "-o", site])
            .contains("page.html, which `playground/build` makes")
    );
    assert!(refusal(&["reference", "-t", "g99", "-o", site]).contains("unknown target `g99`"));
    assert!(
        refusal(&["reference", "-t", "g13", "-o", &format!("{site}/notes.txt")])
            .contains("notes.txt")
    );
}
