//! What else in a cubin has to agree with its edited code.

use object::elf::ET_REL;

use crate::analysis::Figure;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::nvidia::placed_attributes;
use crate::assembler::value::Base;
use crate::container::elf::records::{FileHeader, Record, SectionHeader};
use crate::container::nvidia::attribute::{INFO_SECTION, id};

const BARRIER_FLAGS_SHIFT: u32 = 20;

impl Assembler<'_> {
    pub(super) fn follow_barriers(&mut self) {
        let description = &mut self.description;
        let has_flags = description.has_barrier_flags();
        for at in 0..description.parts.len() {
            let (info, header) = (description.parts[at].section, description.parts[at].original);
            let Some(&owner) =
                description.by_index.get(&header.info).filter(|_| header.is(INFO_SECTION))
            else {
                continue;
            };
            let code = &mut description.parts[owner];
            let Some(count) =
                self.ledger.amendments.figure(&self.sections[code.section].name, Figure::Barriers)
            else {
                continue;
            };
            let bytes = &mut self.sections[info].bytes;
            let attributes = placed_attributes(bytes).unwrap_or_default();
            let found = attributes.iter().find(|(attribute, _)| attribute.id == id::NUM_BARRIERS);
            match found.map(|(_, place)| place.start) {
                Some(offset) => bytes[offset + 2] = count as u8,
                None if has_flags => {
                    code.original.flags = code.original.flags & !(0x1f << BARRIER_FLAGS_SHIFT)
                        | count << BARRIER_FLAGS_SHIFT
                }
                None => bytes.extend([2, id::NUM_BARRIERS, count as u8, 0]),
            }
        }
    }

    /// The driver starts a function at the start of its section, wherever its symbol is.
    pub(super) fn check_function_starts(&mut self) {
        if !self.description.is_cubin() {
            return;
        }
        let starts = self.description.function_starts.iter().filter(|start| start.offset == 0);
        let started: rustc_hash::FxHashSet<_> = starts.map(|start| start.base).collect();
        for id in self.sections.ids().filter(|&id| !started.contains(&Base::Section(id))) {
            if let Some(origin) = self.ledger.declarations.get(&self.sections[id].name) {
                self.report(Problem::from(
                    origin,
                    "a function must start its section: nothing can come before its label",
                ));
            }
        }
    }

    /// From sm_100 on, a cubin holds its code in a second form too, which must not be used in place of the edit.
    pub(super) fn drop_second_form(&mut self, file: &mut [u8]) -> Outcome {
        let name = |part: &super::Part| self.sections[part.section].name.as_str();
        let stale = self.description.parts.iter().filter(|part| {
            [".nv.capmerc.", ".nv.merc."].iter().any(|start| name(part).starts_with(start))
        });
        let Some((first, header)) = stale.clone().next().zip(FileHeader::read(file, self.encoding))
        else {
            return Ok(());
        };
        if header.kind == u64::from(ET_REL) {
            let message = "nvlink would rebuild the code from this second form of it, and lose the edit; link first, and edit the linked cubin";
            return Err(Problem::from(&first.origin, message));
        }
        let size = SectionHeader::size(self.encoding);
        for (index, _) in stale.filter_map(|part| part.identity.as_ref()) {
            file[header.sections_at as usize + *index as usize * size..][..size].fill(0);
        }
        self.reports.note(&first.origin.clone(), || {
            "the second form of the code is left out, since it lacks the edit".into()
        });
        Ok(())
    }
}
