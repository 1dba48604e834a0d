//! Listings, as `isaloom dis` and `isaloom grep` write them.

use std::io::Write;

use bstr::ByteVec;

use super::margins::Notes;
use super::{CodeObject, Error, Filter};
use crate::codec::Syntax;
use crate::container::Function;
use crate::listing::{Options, Search, Subject};

/// What a listing holds. The default is what `isaloom dis` prints, on one thread.
///
/// ```
/// let file = std::fs::read("tests/samples/saxpy.gfx942.co")?;
/// let object = isaloom::Binary::parse(&file)?.code_objects(None).next().unwrap()?;
/// let (mut options, mut text) = (isaloom::ListingOptions::default(), Vec::new());
/// (options.json, options.live) = (true, true);
/// object.write_listing(&options, &mut text)?;
/// assert!(String::from_utf8(text)?.lines().next().unwrap().contains(r#""live":["#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ListingOptions<'a> {
    /// How instructions are spelled.
    pub syntax: Syntax,
    /// A line of JSON for each instruction, in place of the listing.
    pub json: bool,
    /// Colours for a terminal.
    pub colour: bool,
    /// Adds the registers that are live at each instruction.
    pub live: bool,
    /// Adds the source lines that the code was compiled from.
    pub lines: Option<Lines>,
    /// Keeps only the functions whose symbols this accepts.
    pub only: Option<Filter<'a>>,
    /// Keeps only the instructions whose text this accepts, each on a line that says where it is.
    pub matching: Option<Filter<'a>>,
    /// Says where the code came from.
    pub title: &'a str,
    /// The `object` of each line of JSON.
    pub number: usize,
    /// How many threads it may use. The text does not depend on that.
    pub jobs: usize,
    /// Told of each further stretch of code that is done, by its size.
    pub progress: Option<&'a (dyn Fn(usize) + Sync)>,
}

impl Default for ListingOptions<'_> {
    fn default() -> Self {
        ListingOptions {
            syntax: Syntax::Exact,
            json: false,
            colour: false,
            live: false,
            lines: None,
            only: None,
            matching: None,
            title: "code object",
            number: 0,
            jobs: 1,
            progress: None,
        }
    }
}

/// Which source a listing shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// The files that it was compiled from, which are read from the paths that it names.
    Source,
    /// The PTX that a cubin holds.
    Ptx,
}

/// What came of writing a listing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// How many bytes of code it covers.
    pub bytes: usize,
    /// How many of those are no known instruction.
    pub unknown: usize,
    /// Why it lacks the source lines that were asked for.
    pub warning: Option<String>,
}

impl CodeObject {
    /// Its listing, as `isaloom dis` prints it.
    pub fn listing(&self, syntax: Syntax) -> Result<String, Error> {
        let mut text = Vec::new();
        self.write_listing(&ListingOptions { syntax, ..Default::default() }, &mut text)?;
        Ok(text.into_string_lossy())
    }

    /// Writes a listing as it is made, so that memory does not grow with it.
    pub fn write_listing(
        &self,
        options: &ListingOptions,
        out: &mut (dyn Write + Send),
    ) -> Result<Listed, Error> {
        let (target, contents) = (self.target()?, self.subject()?);
        let only = |function: &Function| options.only.is_none_or(|only| only(&function.name));
        let is_plain = !options.json && options.matching.is_none();
        let remarks = contents.object().filter(|_| is_plain && options.syntax == Syntax::Exact);
        let remarks = remarks
            .map(|object| self.tools.analyse(&target, |analyzer| analyzer.remarks(object, &only)));
        let subject = Subject {
            title: crate::display::printable(options.title).into_owned(),
            format: contents.object().map(|object| object.format),
            sections: contents.sections(),
            symbols: contents.object().map_or(&[], |object| &object.symbols),
            remarks: &remarks.unwrap_or_default(),
        };
        let (notes, warning) = Notes::of(self, options)?;
        let (above, beside, members) = (notes.above(), notes.beside(), notes.members());
        let how = Options {
            colour: options.colour,
            only: options.only.map(|_| &only as _),
            records: (!is_plain).then_some(options.number),
            search: options.matching.map(|matches| Search { matches, as_json: options.json }),
            above: above.as_ref().map(|above| above as _),
            beside: match options.json {
                true => members.as_ref().map(|members| members as _),
                false => beside.as_ref().map(|beside| beside as _),
            },
            progress: options.progress,
        };
        let totals = self.tools.list(&target, options.syntax, options.jobs.max(1), |lister| {
            lister.write(&subject, how, out).map_err(Error::output)
        })?;
        Ok(Listed { bytes: totals.listed, unknown: totals.unknown, warning })
    }
}
