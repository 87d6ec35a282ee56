use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "too-many-media",
    summary: "The request holds over 600 images and documents, or over 100 on a model with a 200K \
        window.",
    cause: "A long run that takes a screenshot at each step gets there.",
    mend: "Clear old results with context editing, or drop the oldest images. `fix --unsafe` puts \
        notes in their place.",
    wording: &["too many images and documents: <images> + <documents> > <most>"],
    evidence: "Anthropic's documentation on vision, and public reports.",
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    let is_small =
        request.model.and_then(|model| model.window).is_some_and(|window| window <= 200_000);
    let (images, documents, most) =
        (tally.images.len(), tally.documents.len(), if is_small { 100 } else { 600 });
    let excess = (images + documents).saturating_sub(most);
    if excess == 0 {
        return;
    }
    let message =
        format!("the request has {images} images and {documents} documents, which is over {most}");
    let finding = report.add(&RULE, request.head, message).fill(images).fill(documents).fill(most);
    // Documents of plain text may not count.
    finding.certain_if(context.sends_all() && request.is_for_claude() && images > most);
    if let Some(oldest) = tally.images.get(..excess) {
        let notes = oldest.iter().map(|(place, _)| {
            Edit::replace(place, text_block("(An old image was left out here.)"))
        });
        finding.unsafe_fix(format!("replaced the {excess} oldest images with notes"), notes);
    }
}
