//! What goes wrong in tool use without any error.

/// A way in which tool use disappoints although the API takes the request.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symptom {
    /// Its name, such as `no-parallel-calls`.
    pub name: &'static str,
    /// What is seen.
    pub summary: &'static str,
    /// Why it happens.
    pub cause: &'static str,
    /// What to do.
    pub mend: &'static str,
    /// A description has a word from each group. Words are split by `|`, and match at their start.
    cues: &'static [&'static str],
}

const NOT: &str = "no |not |never|doesn|don |won |isn|didn|stop|refus|ignor|fail|without|instead";
const PARAMETER: &str = "param|argument|arg |args|field|propert|input|key";

impl Symptom {
    /// Every symptom, the more particular first.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        SYMPTOMS.iter()
    }

    pub(super) fn described(text: &str) -> Vec<&'static Self> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<_> = words.take(101).collect();
        // A long text is a log or an error, where such words meet by chance.
        if words.len() > 100 || text.contains("_error") {
            return Vec::new();
        }
        let words = format!(" {} ", words.join(" ").to_lowercase());
        let is_cued = |group: &&str| group.split('|').any(|cue| words.contains(&format!(" {cue}")));
        Self::all().filter(|symptom| symptom.cues.iter().all(is_cued)).take(2).collect()
    }
}

static SYMPTOMS: [Symptom; 12] = [
    Symptom {
        name: "parallel-limit-set-too-late",
        summary: "`disable_parallel_tool_use` seems to have no effect.",
        cause: "It governs only the reply to the request that carries it. Set on the request that \
            returns the results, it comes after the calls were made.",
        mend: "Set it inside `tool_choice` on every request, from the first. Changing it midway \
            also loses the cache of the messages.",
        cues: &["disable parallel"],
    },
    Symptom {
        name: "no-parallel-calls",
        summary: "The model makes one call at a time where it could make several.",
        cause: "It imitates the history. Results sent as one user message each look like calls made \
            one by one.",
        mend: "Send all of a turn's results in one user message; `arnese check` warns of split \
            ones. Say in the system prompt that independent calls should be made together.",
        cues: &["parallel|one at a time|sequential|one by one|one call", "call|tool"],
    },
    Symptom {
        name: "new-tool-breaks-cache",
        summary: "Adding a tool in mid-conversation loses the cache.",
        cause: "`tools` is the very start of the prompt, so any change to it makes all the rest new.",
        mend: "Declare the tool with `defer_loading: true` and load it by reference, or add it with \
            a `tool_addition` block in a system message. Neither touches the prefix.",
        cues: &["cach", "new tool|add", "tool"],
    },
    Symptom {
        name: "cache-always-misses",
        summary: "Every request is a cache miss.",
        cause: "Something ahead of the marker differs each time: the order of tools, a time in the \
            system prompt, `tool_choice`, the thinking settings or the order of keys. Or there is \
            no marker, or the prefix is shorter than the model's least cacheable length.",
        mend: "Give two successive requests to `arnese cache`, which names the first change.",
        cues: &["cach", "miss|0 |zero|never|not |no |isn|doesn|invalid|break|lost|every"],
    },
    Symptom {
        name: "thinking-cannot-be-modified",
        summary: "The API says that thinking blocks cannot be modified.",
        cause: "The assistant's content was rebuilt before it was sent back: blocks were filtered, \
            regrouped, or merged with those of another reply.",
        mend: "Store each reply's `content` as it came and resend it whole, empty and redacted \
            thinking included. See also `arnese explain thinking-modified`.",
        cues: &["thinking", "modif|alter|edit"],
    },
    Symptom {
        name: "result-taken-for-injection",
        summary: "The model distrusts a tool result, or asks the user to confirm what it says.",
        cause: "It is trained to treat instructions inside a result as a third party's, even when \
            they are yours.",
        mend: "Keep results to data. Put your instructions in a text block after the results, or in \
            a system message on models that take one.",
        cues: &["inject|suspicious|distrust|untrusted|refuses to act|asks the user to confirm"],
    },
    Symptom {
        name: "input-escaping-differs",
        summary: "Comparing a call's input as a string fails, often after a change of model.",
        cause: "Models differ in how they escape Unicode and slashes, and in spacing. The value is \
            the same.",
        mend: "Parse the input as JSON and compare values, never the serialized text.",
        cues: &["escap|string compar|string match|unicode|slash"],
    },
    Symptom {
        name: "value-outside-enum",
        summary: "The model passes a value that the `enum` doesn't list.",
        cause: "Without `strict` a schema only guides, and a long enum guides poorly. Even with it, \
            capitals may differ.",
        mend: "Set `strict: true`, shorten the enum or add `input_examples`. Validate each input and \
            answer a bad one with an error result that lists the choices.",
        cues: &["enum "],
    },
    Symptom {
        name: "invented-parameters",
        summary: "The model passes parameters that the schema doesn't have.",
        cause: "An open schema allows them, and a description may hint at options that don't exist.",
        mend: "Set `\"additionalProperties\": false` and `strict: true`.",
        cues: &[
            "invent|hallucinat|made up|makes up|extra |unknown|exist|nonexist|unexpected",
            PARAMETER,
        ],
    },
    Symptom {
        name: "wrong-parameter-types",
        summary: "Parameters have the wrong type, such as a number or a list given as a string.",
        cause: "The schema leaves the type open or hides it in a union, and nothing enforces it.",
        mend: "Give each property one `type`, and set `strict: true` or add `input_examples`.",
        cues: &[
            "type|stringif|as a string|as string",
            "wrong|incorrect|mismatch|instead|stringif|as a string|as string",
        ],
    },
    Symptom {
        name: "wrong-tool-called",
        summary: "The model calls one tool when you meant another.",
        cause: "It chooses by name and description alone, and those say what each tool does but not \
            when to prefer it.",
        mend: "Say in each description when to use the tool and when not to. Merge tools that \
            overlap. `arnese check` names those that are hard to tell apart.",
        cues: &[
            "wrong tool|incorrect tool|different tool|another tool|other tool|tool a |confus|mixes up",
        ],
    },
    Symptom {
        name: "tool-never-called",
        summary: "The model never calls a tool, and answers by itself.",
        cause: "The description doesn't say when the tool helps, its name is like another's, it is \
            deferred and never found, or `tool_choice` is `none`.",
        mend: "Describe when to use it, add `input_examples`, and name it in the system prompt. \
            `arnese check` finds thin descriptions and clashing names.",
        cues: &[NOT, "call|use |uses|used|using|invok|ignor", "tool|function"],
    },
];
