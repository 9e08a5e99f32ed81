//! Generates the gNMI messages from the published schema, so that the simulator does not share the product's reading of it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let schema = protox::compile(["github.com/openconfig/gnmi/proto/gnmi/gnmi.proto"], ["proto"])?;
    Ok(prost_build::Config::new().btree_map(["."]).disable_comments(["."]).compile_fds(schema)?)
}
