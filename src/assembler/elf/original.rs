//! Holds a described file to what its source says of it: the target, and the original's checksum.

use flate2::Crc;

use crate::assembler::Assembler;
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::container::target_of;
use crate::family::{Family, Target};

/// What `.original_checksum FILE [, TEXT]` says. Both are CRC-32.
pub struct Original {
    file: u64,
    /// Of all that `dis` wrote before this line.
    text: Option<u64>,
    origin: Origin,
}

pub fn checksum(file: &[u8]) -> u64 {
    let mut crc = Crc::new();
    crc.update(file);
    crc.sum().into()
}

impl Original {
    /// Whether the source is as `dis` wrote it, but for line endings and a byte order mark.
    fn is_unedited(&self) -> bool {
        let (frame, span) = (&self.origin.frame, &self.origin.span);
        let (before, after) = (&frame.text.content[..span.start], &frame.text.content[span.end..]);
        let mut crc = Crc::new();
        before
            .trim_start_matches('\u{feff}')
            .split('\r')
            .for_each(|run| crc.update(run.as_bytes()));
        // A source that includes this one can edit it from outside, with a macro.
        frame.caller.is_none() && after.trim().is_empty() && self.text == Some(crc.sum().into())
    }
}

impl Assembler<'_> {
    pub(super) fn original_checksum(&mut self, operands: &mut Cursor) -> Outcome {
        let (file, text) = (self.count(operands)?, self.optional_count(operands)?);
        self.description.original = Some(Original { file, text, origin: self.input.origin() });
        Ok(())
    }

    /// Notes whether the file differs from the original, which it may only if the text does.
    pub(super) fn compare_with_original(&mut self, file: &[u8]) -> Outcome {
        let original = self.description.original.as_ref();
        self.description.edited = original.is_none_or(|original| original.file != checksum(file));
        match original {
            Some(original)
                if self.description.edited
                    && self.ledger.amendments.is_empty()
                    && original.is_unedited() =>
            {
                let message = "this source is unedited, but gives other bytes than the file that it \
                     came from; assemble it with the isaloom and the spec that wrote it";
                Err(Problem::from(&original.origin, message))
            }
            _ => Ok(()),
        }
    }

    /// The header tells a loader what the code is for, so it must name the target of the instructions.
    pub(super) fn check_target(&self, file: &[u8]) -> Outcome {
        let (Some((_, origin)), Some(target)) = (&self.description.header, self.target()) else {
            return Ok(());
        };
        let Some(stated) = target_of(file) else { return Ok(()) };
        let name = self.description.target.as_deref().unwrap_or(target.name());
        // AMD's loader takes only the very chip, even where two have one instruction set.
        let is_kin = |stated: Target| target.family() != Family::Amd && stated.is_same_isa(target);
        if !stated.eq_ignore_ascii_case(name) && !self.find_target(&stated).is_ok_and(is_kin) {
            let message = format!(
                "the instructions are for {name}, but the `.elf` lines make this a file for {stated}"
            );
            return Err(Problem::from(origin, message));
        }
        Ok(())
    }
}
