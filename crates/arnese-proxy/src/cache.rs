//! Following conversations from turn to turn, to tell when one loses its prompt cache.
//!
//! A request names no conversation. It is known by the newest reply in it, which the next turn
//! still holds whatever else was edited or trimmed; before any reply, by its first message.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Duration;

use arnese_check::cache::Fingerprint;
use arnese_wire::{BlockKind, Json, Message, Models, Node, Role};
use foldhash::quality::RandomState;
use http::HeaderMap;
use lru::LruCache;
use tokio::time::Instant;

use crate::{headers, lock};

/// The blocks and tools of all conversations that are followed. Each takes about 80 bytes.
const MAX_WEIGHT: usize = 128 * 1024;
/// What a conversation counts for beside its blocks, which bounds their number too.
const BASE_WEIGHT: usize = 64;
/// A shorter reply with no call, such as "Done.", may be any conversation's.
const DISTINCTIVE_BYTES: usize = 64;

pub(crate) struct CacheWatch {
    followed: Mutex<Followed>,
    hasher: RandomState,
}

struct Followed {
    turns: LruCache<u64, (Instant, Turn)>,
    weight: usize,
}

/// What is kept of a request: digests, and none of its content.
pub(crate) struct Turn {
    print: Fingerprint,
    lifetime: Duration,
    weight: usize,
}

impl CacheWatch {
    pub(crate) fn new() -> Self {
        let followed = Followed { turns: LruCache::unbounded(), weight: 0 };
        Self { followed: Mutex::new(followed), hasher: RandomState::default() }
    }

    /// Reads a request, if it uses the cache and holds its whole history.
    pub(crate) fn read(json: &Json, models: &Models) -> Option<Turn> {
        let root = json.root();
        let list = |key| root.get(key).into_iter().flat_map(Node::items);
        let messages = || list("messages").map(Message);
        let blocks = || messages().flat_map(Message::blocks).map(|block| block.0);
        let parts = || list("tools").chain(list("system")).chain(blocks());
        // The last marker says how long the end of the prompt is kept.
        let marker = |part: Node<'_>| {
            let marker = part.get("cache_control").filter(|marker| !marker.is_null())?;
            Some(marker.get("ttl").is_some_and(|ttl| ttl.is_str("1h")))
        };
        let is_for_an_hour = marker(root).or_else(|| parts().filter_map(marker).last())?;
        if root.get("thread").is_some_and(|thread| !thread.is_null()) {
            return None;
        }
        Some(Turn {
            print: Fingerprint::of(root, models),
            lifetime: Duration::from_mins(if is_for_an_hour { 60 } else { 5 }),
            weight: BASE_WEIGHT + parts().count(),
        })
    }

    /// Files a request that was served, and says why if it could not read what the last one cached.
    pub(crate) fn served(&self, turn: Turn, json: &Json, headers: &HeaderMap) -> Option<String> {
        // Caches are not shared between accounts.
        let account = self.hasher.hash_one(headers::credentials(headers).next());
        let messages = json.root().get("messages")?.items().map(Message);
        let replies: Vec<_> =
            messages.clone().filter(|it| it.role() == Some(Role::Assistant)).collect();
        // Newest first. The search mostly ends at the second.
        let landmarks = replies.iter().copied().rev().filter(|reply| is_distinctive(*reply));
        let mut keys = landmarks.chain(messages.take(1)).map(|it| self.key(account, it)).peekable();
        let key = *keys.peek()?;
        let earlier = if replies.is_empty() {
            None
        } else {
            keys.find_map(|key| lock(&self.followed).take(key))
        };
        let loss = earlier.and_then(|(at, earlier)| loss(&earlier, at.elapsed(), &turn));
        lock(&self.followed).put(key, turn);
        loss
    }

    /// Leaves out what clients change from turn to turn, such as markers and thinking.
    fn key(&self, account: u64, message: Message<'_>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        account.hash(&mut hasher);
        for block in message.blocks().filter(|block| block.kind() != BlockKind::Thinking) {
            said(block.0).hash(&mut hasher);
        }
        hasher.finish()
    }
}

impl Followed {
    fn take(&mut self, key: u64) -> Option<(Instant, Turn)> {
        self.turns.pop(&key).inspect(|(_, turn)| self.weight -= turn.weight)
    }

    fn put(&mut self, key: u64, turn: Turn) {
        self.take(key);
        self.weight += turn.weight;
        self.turns.put(key, (Instant::now(), turn));
        while self.weight > MAX_WEIGHT
            && let Some((_, (_, oldest))) = self.turns.pop_lru()
        {
            self.weight -= oldest.weight;
        }
    }
}

fn loss(earlier: &Turn, idle: Duration, turn: &Turn) -> Option<String> {
    if idle > earlier.lifetime {
        let (idle, lifetime) = (idle.as_secs() / 60, earlier.lifetime.as_secs() / 60);
        return Some(format!("expired: idle for {idle} minutes, and an entry lasts {lifetime}."));
    }
    let change = turn.print.change_from(&earlier.print).filter(|change| change.lost_tokens > 0)?;
    let (cause, at, tokens) = (change.cause, change.at, change.lost_tokens);
    let (name, summary, mend) = (cause.name(), cause.summary(), cause.mend());
    Some(format!("{name} at {at}, about {tokens} tokens: {summary}. {mend}"))
}

/// A call's id, or a block's text.
fn said(block: Node<'_>) -> Option<&str> {
    block.get("id").or_else(|| block.get("text")).unwrap_or(block).raw_str()
}

fn is_distinctive(reply: Message<'_>) -> bool {
    reply.blocks().any(|block| {
        block.kind() == BlockKind::Call
            || said(block.0).is_some_and(|text| text.len() >= DISTINCTIVE_BYTES)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn serve(watch: &CacheWatch, conversation: usize, ttl: &str) -> Option<String> {
        let request = serde_json::json!({
            "cache_control": {"type": "ephemeral", "ttl": ttl},
            "messages": [
                {"role": "user", "content": conversation.to_string()},
                {"role": "assistant", "content": "Done."},
                {"role": "user", "content": "More."},
            ],
        });
        let json = request.to_string().parse().unwrap();
        watch.served(CacheWatch::read(&json, Models::builtin()).unwrap(), &json, &HeaderMap::new())
    }

    #[tokio::test(start_paused = true)]
    async fn an_entry_expires_by_its_own_lifetime() {
        let watch = CacheWatch::new();
        assert_eq!([serve(&watch, 0, "5m"), serve(&watch, 1, "1h")], [None, None]);
        tokio::time::advance(Duration::from_mins(7)).await;
        assert!(serve(&watch, 0, "5m").unwrap().starts_with("expired: idle for 7 minutes"));
        assert_eq!(serve(&watch, 1, "1h"), None);
    }

    #[test]
    fn the_conversations_followed_are_bounded() {
        let watch = CacheWatch::new();
        for conversation in 0..5000 {
            serve(&watch, conversation, "5m");
        }
        assert_eq!(lock(&watch.followed).turns.len(), MAX_WEIGHT / (BASE_WEIGHT + 3));
    }
}
