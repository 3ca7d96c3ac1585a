//! `wasm-bindgen` as a library, so that the one lock file pins all that shapes the output. Usage: `bindgen WASM DIR`.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let [_, wasm, dir] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("usage: bindgen WASM DIR") };
    Bindgen::new()
        .input_path(wasm)
        .out_name("iroh")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(dir)
}
