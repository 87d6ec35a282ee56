//! The least program that runs an agent on rig. It is built, and never run.

use rig::prelude::*;
use rig::providers::anthropic::Anthropic;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = AgentBuilder::new(Anthropic::from_env()?.completion("claude-opus-5-5")).build();
    println!("{}", agent.prompt("Hello.").await?.output());
    Ok(())
}
