//! What the runtime expects of the metadata. The keys and their values are those of LLVM's AMDGPU guide.

use rmpv::ValueRef;

use super::{member, metadata};
use crate::display::printable;

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Number,
    Truth,
    /// One of these words, which `|` separates.
    Word(&'static str),
    /// So many numbers.
    Numbers(usize),
    List(&'static Kind),
    /// The keys that it must have, and those that it may have. Others are not looked at.
    Map(&'static [Keys], &'static [Keys]),
}

use Kind::*;

/// Keys that hold one kind of value, with spaces between them.
type Keys = (&'static str, Kind);

const VALUE_KINDS: &str = "by_value|global_buffer|dynamic_shared_pointer|sampler|image|pipe|queue|\
    hidden_block_count_x|hidden_block_count_y|hidden_block_count_z|hidden_group_size_x|hidden_group_size_y|\
    hidden_group_size_z|hidden_remainder_x|hidden_remainder_y|hidden_remainder_z|hidden_global_offset_x|\
    hidden_global_offset_y|hidden_global_offset_z|hidden_grid_dims|hidden_none|hidden_printf_buffer|\
    hidden_hostcall_buffer|hidden_heap_v1|hidden_default_queue|hidden_completion_action|\
    hidden_multigrid_sync_arg|hidden_dynamic_lds_size|hidden_private_base|hidden_shared_base|hidden_queue_ptr";

const ARGUMENT: Kind = Map(
    &[(".size .offset", Number), (".value_kind", Word(VALUE_KINDS))],
    &[
        (".name .type_name", Text),
        (".pointee_align", Number),
        (".address_space", Word("private|global|constant|local|generic|region")),
        (".access .actual_access", Word("read_only|write_only|read_write")),
        (".is_const .is_restrict .is_volatile .is_pipe", Truth),
    ],
);

const KERNEL: Kind = Map(
    &[
        (".name .symbol", Text),
        (".kernarg_segment_size .kernarg_segment_align .wavefront_size", Number),
        (".group_segment_fixed_size .private_segment_fixed_size", Number),
        (".sgpr_count .vgpr_count .max_flat_workgroup_size", Number),
    ],
    &[
        (".language", Word("OpenCL C|OpenCL C++|HCC|HIP|OpenMP|Assembler")),
        (".language_version", Numbers(2)),
        (".args", List(&ARGUMENT)),
        (".reqd_workgroup_size .workgroup_size_hint", Numbers(3)),
        (".vec_type_hint .device_enqueue_symbol", Text),
        (".uses_dynamic_stack", Truth),
        (".sgpr_spill_count .vgpr_spill_count .uniform_work_group_size", Number),
    ],
);

const DOCUMENT: Kind = Map(
    &[("amdhsa.version", Numbers(2)), ("amdhsa.kernels", List(&KERNEL))],
    &[("amdhsa.printf", List(&Text))],
);

/// The first thing in a note that the runtime would refuse.
pub fn fault(note: &[u8]) -> Option<String> {
    check(&metadata::read(note).ok()?, DOCUMENT, "the metadata").err()
}

fn text<'v>(value: &'v ValueRef) -> Option<&'v str> {
    if let ValueRef::String(text) = value { text.as_str() } else { None }
}

fn check(value: &ValueRef, kind: Kind, place: &str) -> Result<(), String> {
    let wanted = match (kind, value) {
        (Text, ValueRef::String(_))
        | (Number, ValueRef::Integer(_))
        | (Truth, ValueRef::Boolean(_)) => {
            return Ok(());
        }
        (Word(words), _) if words.split('|').any(|word| text(value) == Some(word)) => return Ok(()),
        (Numbers(count), ValueRef::Array(items)) if items.len() == count => {
            return check(value, List(&Number), place);
        }
        (List(kind), ValueRef::Array(items)) => {
            let mut numbered = items.iter().zip(1..);
            return numbered
                .try_for_each(|(item, n)| check(item, *kind, &format!("item {n} of {place}")));
        }
        (Map(required, optional), ValueRef::Map(_)) => {
            let all = required.iter().map(|keys| (keys, true));
            for (&(keys, kind), is_required) in all.chain(optional.iter().map(|keys| (keys, false)))
            {
                for key in keys.split(' ') {
                    match member(value, key) {
                        Some(value) => check(value, kind, &format!("`{key}` in {place}"))?,
                        None if is_required => return Err(format!("{place} has no `{key}`")),
                        None => {}
                    }
                }
            }
            return Ok(());
        }
        (Text, _) => "text".into(),
        (Number, _) => "a whole number".into(),
        (Truth, _) => "true or false".into(),
        (Word(words), _) => format!("one of {}", words.replace('|', ", ")),
        (Numbers(count), _) => format!("a list of {count} numbers"),
        (List(_), _) => "a list".into(),
        (Map(..), _) => "a map".into(),
    };
    let found = text(value).map_or(String::new(), |text| format!(" is `{}`, but", printable(text)));
    Err(format!("{place}{found} must be {wanted}"))
}
