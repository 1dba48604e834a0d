//! Where the assembler is in its source.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use super::diagnostic::{Frame, Origin};
use super::reader::Statement;

/// Whether to go on with the text being read.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Continue,
    LeaveMacro,
    Stop,
}

/// Where the statement being read is, in the frame's text and in memory.
#[derive(Clone, Default)]
pub struct Current {
    pub span: Range<usize>,
    pub address: usize,
}

pub struct Input {
    pub frame: Rc<Frame>,
    pub current: Current,
    pub flow: Flow,
    /// Of macros, repeats and includes. The main source is at 1.
    pub depth: usize,
    /// The files that `.include` and `.incbin` have read.
    pub included: BTreeSet<PathBuf>,
}

impl Input {
    pub fn new(frame: Rc<Frame>) -> Input {
        Input {
            frame,
            current: Current::default(),
            flow: Flow::Continue,
            depth: 0,
            included: BTreeSet::new(),
        }
    }

    pub fn point_at(&mut self, statement: &Statement) {
        let Statement { text, start, .. } = statement;
        self.current = Current { span: *start..start + text.len(), address: text.as_ptr().addr() };
    }

    pub fn origin(&self) -> Origin {
        Origin { frame: self.frame.clone(), span: self.current.span.clone() }
    }

    /// The place of `slice`, which is part of the statement being read.
    pub fn origin_of(&self, slice: &str) -> Origin {
        self.origin_at(slice.as_ptr().addr()..slice.as_ptr().addr() + slice.len())
    }

    pub fn origin_at(&self, addresses: Range<usize>) -> Origin {
        match addresses.start.checked_sub(self.current.address) {
            Some(start) => self.origin().narrowed(start..start + addresses.len()),
            None => self.origin(),
        }
    }
}
