//! Seeded runs with random replies, faults, approvals, cancels and steering, on a fake clock.

mod second_driver;
mod world;

use std::collections::HashSet;
use std::time::Duration;

use arnese::{Cause, Conversation, Event};
use serde_json::Value;

use crate::judge;
use world::{Action, World};

/// Runs on tokio while the world acts on the run. `chaos` also acts at moments of its own.
async fn on_tokio(world: &World, conversation: Conversation, chaos: Option<u64>) -> Conversation {
    let run =
        world.agent.resume(conversation).approver(|call, _| async move { world::decide(&call) });
    let (handle, mut events) = (run.handle(), run.events());
    let mut random = fastrand::Rng::with_seed(chaos.unwrap_or(0));
    loop {
        let action = tokio::select! {
            biased;
            action = world.next_action() => action,
            event = events.next() => match event {
                None => break,
                Some(Event::Notice { message, .. }) if message.starts_with("mended") => panic!("{}: {message}", world.seed),
                Some(_) => continue,
            },
            () = tokio::time::sleep(Duration::from_millis(random.u64(..60))), if chaos.is_some() && random.u8(..6) == 0 => {
                random.choice([Action::Steer, Action::Steer, Action::Instruct, Action::Cancel, Action::Stop]).unwrap()
            }
        };
        match action {
            Action::Steer => drop(handle.say("Steer.")),
            Action::Instruct => drop(handle.instruct("Obey.")),
            Action::Cancel => handle.cancel(),
            Action::Stop => handle.stop(),
        }
    }
    match events.await {
        Ok(finished) => finished.into_conversation(),
        Err(error) => {
            assert!(
                !matches!(error.cause(), Cause::Invalid(_) | Cause::Setup(_)),
                "{}: {error}",
                world.seed
            );
            error.into_conversation()
        }
    }
}

#[tokio::test(start_paused = true)]
async fn every_request_is_valid_and_no_write_is_lost_or_repeated() {
    let (mut requests, mut writes) = (0, 0);
    for seed in 0..400 {
        let world = World::new(seed, true);
        let mut conversation = world.agent.conversation();
        for round in 0..3 {
            conversation.say("Go.");
            conversation = on_tokio(&world, conversation, Some(seed * 3 + round)).await;
        }
        let seen = world.seen();
        judge::sequence(&seen.requests);
        let stored = serde_json::to_string(&conversation).unwrap();
        assert_eq!(seen.started.iter().collect::<HashSet<_>>().len(), seen.started.len(), "{seed}");
        assert!(
            seen.started.iter().all(|key| !key.starts_with("doomed")),
            "{seed}: {:?}",
            seen.started
        );
        assert!(seen.written.iter().all(|key| stored.contains(&format!("wrote {key}."))), "{seed}");
        (requests, writes) = (requests + seen.requests.len(), writes + seen.written.len());
    }
    assert!(requests > 3000 && writes > 300, "{requests} requests, {writes} writes");
}

#[tokio::test(start_paused = true)]
async fn a_driver_that_restores_the_machine_after_every_input_sends_the_same_requests() {
    for seed in 0..200 {
        let (first, second) = (World::new(seed, false), World::new(seed, false));
        let (mut on_first, mut on_second) =
            (first.agent.conversation(), second.agent.conversation());
        for _ in 0..2 {
            on_first.say("Go.");
            on_second.say("Go.");
            on_first = on_tokio(&first, on_first, None).await;
            on_second = second_driver::drive(&second, &on_second).await;
        }
        assert_eq!(
            Value::from(first.seen().requests),
            Value::from(second.seen().requests),
            "{seed}"
        );
    }
}
