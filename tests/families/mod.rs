//! Each family against its reference tool's recorded text.

mod agx;
mod amd;
mod itanium;
mod nvidia;
