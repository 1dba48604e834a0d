//! What the pages say that an instruction means: names, descriptions, semantics, latencies and renames.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::site::forms;
use super::{catalog, isaloom, site, targets};

fn page(path: &str) -> String {
    fs::read_to_string(site().join(path)).unwrap()
}

fn field<'f>(form: &'f Value, label: &str) -> &'f Value {
    let mut fields = form["fields"].as_array().unwrap().iter();
    fields.find(|field| field["label"] == label).unwrap_or_else(|| panic!("no {label} in {form}"))
}

/// Each case is a mnemonic, and the operands of one of its forms.
const OPERANDS: [(&str, &str, &[&str]); 4] = [
    (
        "nvidia",
        "sm_90a",
        &[
            "FFMA: destination, factor 1, factor 2, addend",
            "LDG: predicate result, destination, address, condition",
            "SHFL: in range, destination, source, lane, limit",
            "LEA: destination, carry out, index, addend, high index, shift, carry in",
            "HGMMA: destination, matrix A, descriptor, accumulator, accumulate, sparse metadata, sparse selector, group end",
        ],
    ),
    (
        "amd",
        "gfx942",
        &[
            "v_subrev_f32_e32: destination, subtrahend, minuend",
            "v_fmac_f32_e32: accumulator, factor 1, factor 2",
            "global_atomic_add: old value, address, data, scalar base",
            "buffer_store_dword: data, address, descriptor, scalar offset",
        ],
    ),
    ("agx", "g13", &["device_load: destination, base address, index"]),
    (
        "itanium",
        "ia64",
        &[
            "ld8: destination, address, increment",
            "fms: destination, factor 1, factor 2, subtrahend",
        ],
    ),
];

#[test]
fn operands_are_named_for_what_they_are() {
    for (family, target, cases) in OPERANDS {
        let catalog = catalog(site(), family, target);
        for (mnemonic, names) in cases.iter().filter_map(|case| case.split_once(": ")) {
            let forms = catalog["mnemonics"][mnemonic]["forms"].as_array().unwrap();
            let found: Vec<&Value> = forms.iter().map(|form| &form["operands"]).collect();
            assert!(
                found.contains(&&json!(Vec::from_iter(names.split(", ")))),
                "{mnemonic}: {found:?}"
            );
        }
    }
}

#[test]
fn hgmma_says_how_many_registers_each_shape_takes() {
    let catalog = catalog(site(), "nvidia", "sm_90a");
    let form = &catalog["mnemonics"]["HGMMA"]["forms"][0];
    let count = |spelling: &str| {
        let mut spans = field(form, "destination")["spans"].as_array().unwrap().iter();
        &spans
            .find(|span| span["modifiers"].as_array().unwrap().contains(&json!(spelling)))
            .unwrap()["registers"]
    };
    assert_eq!(
        [count(".64x128x16.F32"), count(".64x128x16.F16"), count(".64x8x8.F32")],
        [64, 32, 4]
    );
    assert_eq!(field(form, "sum type")["about"], "The type of the sums.");
    assert!(page("nvidia/mnemonics/HGMMA.html").contains("64 registers with <code>"));
}

#[test]
fn no_class_is_named() {
    for (target, family) in targets() {
        let specs = fs::read_dir(format!("specs/{family}")).unwrap();
        let spec: String =
            specs.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
        let classes =
            spec.lines().filter_map(|line| line.strip_prefix("class ")?.split(['(', ' ']).next());
        // A name all in capitals may also be what the class prints.
        let classes: BTreeSet<&str> =
            classes.filter(|name| name.contains(char::is_lowercase)).collect();
        assert!(classes.len() > 10);
        let catalog = catalog(site(), &family, &target);
        let fields = forms(&catalog).flat_map(|form| form["fields"].as_array().unwrap());
        let rows = catalog["tables"]
            .as_object()
            .unwrap()
            .values()
            .flat_map(|table| table["rows"].as_array().unwrap());
        let texts = (forms(&catalog).map(|form| &form["signature"]))
            .chain(fields.flat_map(|field| [&field["name"], &field["label"]]))
            .chain(rows.map(|row| &row["text"]));
        // After a dot it is a modifier, which its class may be named after.
        let words = texts.flat_map(|text| {
            text.as_str().unwrap().split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
        });
        let named: BTreeSet<&str> = words.filter(|word| classes.contains(word)).collect();
        assert!(named.is_empty(), "{target}: {named:?}");
    }
}

#[test]
fn pages_show_semantics_and_latency() {
    let catalog = catalog(site(), "nvidia", "sm_90a");
    let latency = |mnemonic: &str| &catalog["mnemonics"][mnemonic]["latency"];
    assert_eq!(latency("FFMA")[0]["results"][0]["chained"], 4);
    assert_eq!(latency("LDG")[0]["variable"], true);
    assert!(latency("STG").is_null());
    assert!(
        page("nvidia/mnemonics/FFMA.html").contains("<strong>4</strong> for another of its kind")
    );
    let hmma = page("nvidia/mnemonics/HMMA.html");
    assert!(hmma.contains("does HMMA(d, a, b, c): <a href=\"../semantics.html#mma\">mma</a>"));
    assert!(
        page("nvidia/semantics.html")
            .contains("<span id=\"mma\"></span><pre class=\"semantics\">def mma(")
    );
    assert!(
        page("amd/mnemonics/v_mov_b32_e32.html")
            .contains("<code>t</code> is <code>&quot;b32&quot;</code>")
    );
}

#[test]
fn a_renamed_instruction_links_to_its_other_names() {
    let (old, new) = (
        page("amd/mnemonics/scratch_load_dword.html"),
        page("amd/mnemonics/scratch_load_b32.html"),
    );
    assert!(
        old.contains("gfx1100</td><td>renamed to <a href=\"scratch_load_b32.html\">")
            && !old.contains("<div>dropped")
    );
    assert!(new.contains("renamed from <a href=\"scratch_load_dword.html\">"));
    assert!(
        page("amd/mnemonics/v_add_u32_e64.html")
            .contains("renamed to <a href=\"v_add_nc_u32_e64.html\">")
    );
    assert!(page("amd/targets/gfx1100.html").contains("Renamed since gfx1030"));
}

#[test]
fn targets_carry_products_and_forms_that_nothing_writes_say_so() {
    assert!(page("index.html").contains("Hopper: H100"));
    let unwritten = |target| {
        let catalog = catalog(site(), "nvidia", target);
        let marked = forms(&catalog).filter(|form| form["unwritten"] == true);
        marked
            .map(|form| {
                (form["mnemonic"].to_string(), form["signature"].to_string().contains(".256"))
            })
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(unwritten("sm_89"), [("\"LDG\"".into(), true), ("\"STG\"".into(), true)].into());
    assert!(unwritten("sm_100a").is_empty());
    assert!(page("nvidia/mnemonics/LDG.html").contains("no compiler is known to write it"));
}

const TOY: &str = r#"
framing plain granule=2
target toy
class Reg(n) = "r{dec n}" reg=r(n)
form "mac{8 |.sat} {Reg 3:0 update}, {Reg 7:4 read}" len=2 15:9=0
form "mac {Reg 3:0 write}, {"[{Reg 7:4}+{dec 8}]" read}" len=2 15:9=1
form "neg {Reg 3:0 write}, {Reg 7:4 read}" len=2 15:8=4
operands m* =total "Grows by <b>." flag?:p step:r
operands m* =total address:[*
parts [r+I] base offset
modifier * saturate sat "Clamps."
"#;

#[test]
fn a_spec_of_ones_own_can_name_its_operands() {
    let folder = tempfile::tempdir().unwrap();
    let (spec, site) = (folder.path().join("toy.isa"), folder.path().join("site"));
    fs::write(&spec, TOY).unwrap();
    isaloom(&["reference", "--spec", spec.to_str().unwrap(), "-o", site.to_str().unwrap()]);
    let catalog = catalog(&site, "plain", "toy");
    let labels = |form: &Value| {
        Vec::from_iter(
            form["fields"].as_array().unwrap().iter().map(|field| field["label"].clone()),
        )
    };
    assert_eq!(
        json!(Vec::from_iter(forms(&catalog).map(labels))),
        json!([
            ["saturate", "total", "step"],
            ["total", "address base", "address offset"],
            ["destination", "source"]
        ])
    );
    assert!(
        fs::read_to_string(site.join("plain/mnemonics/mac.html"))
            .unwrap()
            .contains("Grows by &lt;b&gt;.")
    );
}
