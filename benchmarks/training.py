"""What `train` gives and costs: python -m benchmarks.training [PART...]

No test may use an instrument that pretraining heard, so the bundled models will not do.
--pretrained and --base are `instruments` and `default`, tuned without fold 1 and without four
classes. They are made if missing, with pretraining's options. Only `cost` uses the bundled ones.
Needs the corpus.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from benchmarks.interfaces import cost_of
from benchmarks.tables import print_table
from dlsm_live import evaluate, load_model
from dlsm_live.evaluation.scoring import score
from dlsm_live.learning.training import train_with_trial
from dlsm_live.learning.windows import relabel, select, sounding
from dlsm_live.model.labels import OTHER
from dlsm_live.model.parts import RATE
from dlsm_live.parallel import quietly
from pretraining import corpus
from tests.helpers import write_audio
lazy from benchmarks.training_peers import errors_of_all
lazy from pretraining import build, library, memory
lazy from pretraining.casting import Troupe
lazy from pretraining.export import to_model
lazy from pretraining.tuning import Schedule, tune

FOLD, UNHEARD = 1, ("saxophone", "violin", "trumpet", "singing")
_UNHEARD_INDICES = [corpus.CLASSES.index(name) for name in UNHEARD]


def make_pretrained(options):
    name = build.prepare(options)
    options.pretrained.parent.mkdir(exist_ok=True)
    shelves = library.open_library(options.work, options.seed, options.shelves)
    checkpoint, schedule = options.work / f"unheard-{name}.pt", Schedule(options.steps)
    network = tune(shelves, checkpoint, schedule, options.seed, without=FOLD, unheard=UNHEARD)
    model = to_model(network, corpus.CLASSES)
    kept = memory.remember(model, Troupe(options.work), options.seed, without=FOLD)
    kept = select(kept, ~sounding(kept, _UNHEARD_INDICES))
    replace(model, memory=kept).save(options.pretrained)
    default = replace(to_model(network, corpus.LABELS), memory=memory.among_labels(kept))
    default.save(options.base)


def without_unheard(model):
    """With no trace of those classes, so that their synthesisers are not used either."""
    labels = tuple(name for name in model.labels if name not in UNHEARD)
    roles = [(labels.index(name),) if name in labels else () for name in model.labels]
    kept, old = np.tile([bool(role) for role in roles], model.heads), model.readouts
    return replace(
        model,
        spec=structs.replace(model.spec, labels=labels),
        readouts=replace(
            old, output_weights=old.output_weights[..., kept], output_bias=old.output_bias[:, kept]
        ),
        memory=relabel(model.memory, roles, len(labels), np.random.default_rng(0)),
    )


def clips_of(*names, in_fold=None):
    clips = (clip for clip in corpus.manifest() if clip.name in names)
    return [clip for clip in clips if in_fold in (None, clip.part == FOLD)]


def triples(clips):
    """Under names that say nothing, so that only the sound can show what a class is akin to."""
    return [(clip.samples, RATE, f"my {clip.name}") for clip in clips]


def seconds_of(clips, seconds, rng):
    """That much sound, in pieces of up to 3 s."""
    left, pieces = seconds * RATE, []
    for index in rng.permutation(len(clips)):
        if left >= RATE // 2:
            pieces.append(clips[index].samples[: min(3 * RATE, left)])
            left -= len(pieces[-1])
    return pieces


def taught(data, pretrained, seed=0, **options):
    return train_with_trial(data, seed=seed, pretrained=pretrained, **options)


def oboe(pretrained, options):
    """From the FLAC clips of other folds, to the Iowa players."""
    known = [c for c in clips_of("oboe", "clarinet", in_fold=False) if c.path.suffix == ".flac"]
    tests = triples(clips_of("oboe", "clarinet", in_fold=True))
    for seed in range(options.seeds):
        model = taught(triples(known), pretrained, seed).model
        report = evaluate(tests, model)
        recalls = ", ".join(f"{name} {each.recall:.0%}" for name, each in report.classes.items())
        yield f"Oboe or clarinet, seed {seed}", f"{report.mean_recall:.1%} ({recalls})"
    untaught = clips_of("flute", "cello", "horn", "trombone", "piano", "speech", in_fold=True)
    for name, each in evaluate(triples(untaught[::4]), model).classes.items():
        yield f"Heard as `other`: {name.removeprefix('my ')}", f"{each.recall:.0%}"


def unheard(pretrained, options):
    """From folds 2 and 3, to the players of folds 0 and 1."""
    rng, clips = np.random.default_rng(0), clips_of(*UNHEARD)
    tests = {name: [c.samples for c in clips if c.name == name and c.part < 2] for name in UNHEARD}
    known = {name: [c for c in clips if c.name == name and c.part >= 2] for name in UNHEARD}
    for seconds in options.seconds:
        draws = []  # a few seconds are a few notes, so much depends on which
        for _ in range(options.draws):
            data = [
                (p, RATE, name) for name in known for p in seconds_of(known[name], seconds, rng)
            ]
            draws.append(errors_of_all(taught(data, pretrained).model, data, tests, pretrained))
        for name in draws[0]:
            chosen, free = np.transpose([errors[name] for errors in draws])
            spread = f"{chosen.min():.0%} to {chosen.max():.0%}"
            result = f"{chosen.mean():.1%} wrong ({spread}); {free.mean():.1%} with `other`"
            yield f"{seconds} s a class, {name}", result


def extend(pretrained, options):
    """Adds 60 s of a class. The old ones are scored on fold 1."""
    base, rng = load_model(options.base), np.random.default_rng(0)
    old = [
        clip for clip in corpus.manifest() if clip.part == FOLD and clip.name in pretrained.labels
    ]
    tests = [(c.samples, RATE, c.name if c.name in base.labels else OTHER) for c in old]
    before = evaluate(tests, base)
    for name in options.add:
        pieces = seconds_of(clips_of(name, in_fold=False), 60, rng)
        trained = taught([(piece, RATE, "added") for piece in pieces], pretrained, extend=base)
        after = evaluate(tests, trained.model)
        for change in trained.changes:
            if change.label in before.classes:
                then, now = (report.classes[change.label].recall for report in (before, after))
                own = f"{change.before:.1%} to {change.after:.1%}"
                yield (
                    f"{change.label}, adding {name}",
                    f"{then:.1%} to {now:.1%}; its own check: {own}",
                )
        added = [(clip.samples, RATE, "added") for clip in clips_of(name, in_fold=True)]
        same = score(trained.trial, trained.held_out, quietly, print).mean_recall
        others = evaluate(added, trained.model).mean_recall
        yield f"The added {name}", f"{same:.1%} on its own players, {others:.1%} on others"


def alarm(pretrained, options):
    """Of the sounds to ignore that it never heard, teaches half the clips of the worst."""
    base = load_model(options.base)
    kinds = {}
    for clip in clips_of(OTHER, in_fold=True):
        kinds.setdefault(clip.detail, []).append((clip.samples, RATE, OTHER))
    reports = {kind: evaluate(some[1::2], base) for kind, some in kinds.items() if some[1:]}
    kind = max(reports, key=lambda kind: (reports[kind].false_events, -reports[kind].mean_recall))
    trained = taught(kinds[kind][::2], pretrained, extend=base)
    for when, report in (
        ("before", reports[kind]),
        ("after", evaluate(kinds[kind][1::2], trained.model)),
    ):
        presence = max(each.false_rate for each in report.presence.values())
        result = f"{report.false_events} events, {report.mean_recall:.0%} `other`"
        yield f"Other takes of {kind}, {when}", f"{result}, false presence in {presence:.0%}"
    yield (
        "Old classes",
        ", ".join(f"{c.label} {100 * (c.after - c.before):+.1f}" for c in trained.changes),
    )


def cost(_, __):
    with tempfile.TemporaryDirectory() as scratch:
        data, model = Path(scratch, "sounds"), Path(scratch, "model.npz")
        for name in ("oboe", "clarinet"):
            take = np.concatenate([clip.samples for clip in clips_of(name, in_fold=True)])
            write_audio(data / name / "take.wav", take[: 30 * RATE])
        yield "Two classes of 30 s", cost_of("train", data, "-o", model)


def main():
    parts = {part.__name__: part for part in (oboe, unheard, extend, alarm, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--pretrained", type=Path, default=Path("build/unheard-instruments.npz"))
    parser.add_argument("--base", type=Path, default=Path("build/unheard-default.npz"))
    parser.add_argument("--seeds", type=int, default=5, help="of `oboe`")
    parser.add_argument("--draws", type=int, default=3, help="of `unheard`")
    parser.add_argument("--seconds", type=int, nargs="+", default=[10, 60], help="of `unheard`")
    parser.add_argument(
        "--add", nargs="+", default=UNHEARD[:2], choices=UNHEARD, help="of `extend`"
    )
    options, for_tuning = parser.parse_known_args()
    chosen, pretrained = options.parts or list(parts), None
    if chosen != ["cost"]:
        if not options.pretrained.exists():
            make_pretrained(build.common_options(None, 6000).parse_args(for_tuning, options))
        pretrained = without_unheard(load_model(options.pretrained))
    rows = (row for name in chosen for row in parts[name](pretrained, options))
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
