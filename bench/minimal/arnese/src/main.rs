//! The least program that runs an agent on arnese. It is built, and never run.

use arnese::{Agent, Client};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = Agent::builder(Client::from_env()?, "claude-opus-5-5").build()?;
    println!("{}", agent.run("Hello.").await?.text());
    Ok(())
}
