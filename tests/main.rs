//! Tests of the built command. They are one program, so that they are linked once and share the cores.

mod analysis;
mod assembler;
mod commands;
mod common;
mod containers;
mod emulator;
mod families;
mod layers;
mod reference;
