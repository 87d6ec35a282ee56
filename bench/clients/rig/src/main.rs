//! rig's agent loop, on a current-thread runtime, where it costs the least.

use anyhow::{Result, bail};
use futures_util::{StreamExt, future::try_join_all};
use rig::message::ToolName;
use rig::prelude::*;
use rig::providers::anthropic::Anthropic;
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use workload::{Job, Search};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let job = Job::from_args()?;
    let tools = job.tools.iter().map(|tool| define(tool, job)).collect::<Result<_>>()?;
    let agent = AgentBuilder::new(Anthropic::from_env()?.completion(&job.model))
        .preamble(&job.system)
        .max_tokens(job.max_tokens.into())
        .dynamic_tools(tools)
        .build();

    let runs = (0..job.conversations).map(|_| tokio::spawn(converse(agent.clone(), job)));
    for text in try_join_all(runs).await? {
        println!("{}", text?);
    }
    Ok(())
}

fn define(tool: &workload::Tool, job: &'static Job) -> Result<DynamicTool> {
    let name = ToolName::new(&tool.name)?;
    Ok(DynamicTool::new(name, &tool.description, Search::schema(), move |input| {
        Box::pin(async move {
            let input = serde_json::from_value(input).map_err(ToolExecutionError::from_error)?;
            Ok(ToolOutput::text(job.search(input).await))
        })
    }))
}

async fn converse(agent: Agent, job: &Job) -> Result<String> {
    let mut run = agent.prompt(job.prompt.as_str()).max_turns(job.turns);
    if job.overlap {
        run = run.tool_concurrency(8);
    }
    let mut items = run.stream();
    while let Some(item) = items.next().await {
        if let MultiTurnStreamItem::FinalResponse(response) = item? {
            return Ok(response.output());
        }
    }
    bail!("the stream ended without a final response")
}
