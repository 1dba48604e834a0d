//! The compression methods of fatbins and bundles. Memory follows what a stream yields, not what
//! its header claims.

use std::fmt;
use std::io::{self, BufReader, Read, Write};

use super::{Error, Result, error, lz4};

/// The most that one code object or bundle may hold.
pub const SIZE_LIMIT: u64 = 4 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Lz4,
    Zlib,
    Zstd,
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Compression::Lz4 => "lz4",
            Compression::Zlib => "zlib",
            Compression::Zstd => "zstd",
        })
    }
}

impl Compression {
    /// The length of the zlib or zstd stream that starts `stored` and yields `size` bytes.
    pub(super) fn stored_length(self, stored: &[u8], size: u64) -> Result<usize> {
        if self == Compression::Zstd {
            let length = zstd::zstd_safe::find_frame_compressed_size(stored);
            return length.map_err(|_| error!("cut or damaged: the zstd frame has no end"));
        }
        let mut decoder = flate2::bufread::ZlibDecoder::new(stored);
        io::copy(&mut decoder.by_ref().take(size + 1), &mut io::sink()).map_err(failure)?;
        Ok(decoder.total_in() as usize)
    }
}

fn check_limit(size: u64) -> Result<()> {
    if size > SIZE_LIMIT {
        return Err(error!("claims {size} bytes when decompressed, and the limit is 4 GiB"));
    }
    Ok(())
}

/// Decompressed data, read from front to back.
pub struct Stream<'a> {
    reader: Box<dyn Read + Send + 'a>,
    position: u64,
    /// The size that its header gives.
    pub claimed: u64,
    /// Kept so that the entries after the damage fail at once, without decompressing it again.
    damage: Option<Error>,
}

impl<'a> Stream<'a> {
    pub fn open(method: Compression, stored: &'a [u8], claimed: u64) -> Result<Stream<'a>> {
        check_limit(claimed)?;
        match method {
            Compression::Lz4 => {
                let reader = Box::new(io::Cursor::new(unpack_lz4(stored, claimed)?));
                Ok(Stream { reader, position: 0, claimed, damage: None })
            }
            _ => Stream::over(method, stored, claimed),
        }
    }

    /// Decompresses what is left of this stream once more.
    pub fn nest(self, method: Compression, claimed: u64) -> Result<Stream<'a>> {
        check_limit(claimed)?;
        let rest = self.reader.take(self.claimed.saturating_sub(self.position));
        Stream::over(method, BufReader::new(rest), claimed)
    }

    fn over(
        method: Compression,
        stored: impl io::BufRead + Send + 'a,
        claimed: u64,
    ) -> Result<Stream<'a>> {
        let reader: Box<dyn Read + Send> = if method == Compression::Zlib {
            Box::new(flate2::bufread::ZlibDecoder::new(stored))
        } else {
            let mut decoder = zstd::Decoder::with_buffer(stored).map_err(failure)?.single_frame();
            decoder.window_log_max(30).map_err(failure)?;
            Box::new(decoder)
        };
        Ok(Stream { reader, position: 0, claimed, damage: None })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn skip_to(&mut self, position: u64) -> Result<()> {
        self.advance(position.saturating_sub(self.position), |part| io::copy(part, &mut io::sink()))
    }

    /// Appends the next `size` bytes to `out`.
    pub fn append(&mut self, size: u64, out: &mut Vec<u8>) -> Result<()> {
        self.advance(size, |part| part.read_to_end(out).map(|got| got as u64))
    }

    /// Hands the next `size` bytes to `consume`, which says how many it got.
    fn advance(
        &mut self,
        size: u64,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<u64>,
    ) -> Result<()> {
        let (claimed, end) = (self.claimed, self.position.saturating_add(size));
        if end > claimed {
            return Err(error!("damaged: it runs past the {claimed} bytes that its header claims"));
        }
        if self.damage.is_none() {
            self.damage = match consume(&mut self.reader.by_ref().take(size)) {
                Err(cause) => Some(failure(cause)),
                Ok(got) if got < size => Some(error!(
                    "damaged: it decompresses to {} bytes, not the {claimed} that its header claims",
                    self.position + got
                )),
                // Reading on at the end also makes the decoder verify its checksum.
                Ok(_) if end == claimed => match self.reader.read(&mut [0]) {
                    Ok(extra) => (extra > 0).then(|| too_long(claimed)),
                    Err(cause) => Some(failure(cause)),
                },
                Ok(_) => None,
            };
        }
        self.position = end;
        self.damage.clone().map_or(Ok(()), Err)
    }
}

fn too_long(claimed: u64) -> Error {
    error!("damaged: it decompresses to more than the {claimed} bytes that its header claims")
}

fn failure(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::OutOfMemory => error!("there is not enough memory to decompress it"),
        _ => error!("cannot decompress it: {cause}"),
    }
}

/// An LZ4 block cannot be streamed, so the buffer grows until the block fits.
fn unpack_lz4(stored: &[u8], claimed: u64) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut size = stored.len() as u64 * 16 + 64;
    loop {
        let length = usize::try_from(size.min(claimed)).unwrap_or(usize::MAX);
        out.try_reserve_exact(length - out.len()).map_err(|cause| failure(cause.into()))?;
        out.resize(length, 0);
        match lz4_flex::block::decompress_into(stored, &mut out) {
            Ok(length) => {
                out.truncate(length);
                return Ok(out);
            }
            Err(lz4_flex::block::DecompressError::OutputTooSmall { .. }) if size < claimed => {
                size *= 2
            }
            Err(lz4_flex::block::DecompressError::OutputTooSmall { .. }) => {
                return Err(too_long(claimed));
            }
            Err(cause) => return Err(error!("cannot decompress it: {cause}")),
        }
    }
}

/// How hard to compress: more effort is spent only on what would not fit otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Usual,
    Utmost,
}

pub fn compress(method: Compression, bytes: &[u8], effort: Effort) -> Result<Vec<u8>> {
    if bytes.len() as u64 >= SIZE_LIMIT {
        return Err(error!("{} bytes are past the limit of 4 GiB", bytes.len()));
    }
    let packed = match (method, effort) {
        (Compression::Lz4, _) => Ok(lz4::compress(bytes)),
        (Compression::Zlib, _) => pack_zlib(bytes),
        (Compression::Zstd, Effort::Usual) => pack_zstd(bytes, 9, 0),
        // No one setting is best for every cubin, and a few bytes may decide whether one fits.
        (Compression::Zstd, Effort::Utmost) => {
            let settings = if bytes.len() < 8 << 20 {
                &[(22, 3), (22, 4), (22, 5), (17, 0)][..]
            } else {
                &[(19, 0)]
            };
            let packed = crate::threads::each(settings.len(), settings, |&(level, shortest)| {
                pack_zstd(bytes, level, shortest)
            });
            let packed: io::Result<Vec<_>> = packed.into_iter().collect();
            packed.map(|packed| packed.into_iter().min_by_key(Vec::len).unwrap_or_default())
        }
    };
    packed.map_err(|cause| error!("cannot compress it: {cause}"))
}

fn pack_zlib(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// A `shortest_match` of 0 leaves that to the level.
fn pack_zstd(bytes: &[u8], level: i32, shortest_match: u32) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::bulk::Compressor::new(level)?;
    encoder.set_parameter(zstd::zstd_safe::CParameter::MinMatch(shortest_match))?;
    // The code objects of a large bundle resemble each other across long distances.
    encoder.long_distance_matching(bytes.len() > 1 << 20)?;
    encoder.window_log(27)?;
    encoder.compress(bytes)
}
