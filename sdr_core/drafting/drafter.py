"""The library's entry point: a generator, a corpus and a prompt builder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from sdr_core.corpus.corpus import Corpus
from sdr_core.corpus.default import load_default_corpus
from sdr_core.drafting.events import Started
from sdr_core.drafting.loop import DraftingLoop, Events
from sdr_core.drafting.prompts import PromptBuilder, format_prompt, needs_screener, read_template
from sdr_core.drafting.run import Draft, Run
from sdr_core.errors import InputError
from sdr_core.generators.protocol import DeltaStream, GenerationRequest, Generator
from sdr_core.generators.providers import resolve_endpoint
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.checkpoint import METADATA_FILE, PROMPT_FILE, Checkpoint
from sdr_core.modeling.cue import Cue
from sdr_core.reports.report import Section, Sentence
from sdr_core.scoring.encoder import get_default_encoder
from sdr_core.selection.results import Selection
from sdr_core.settings import Policy, Settings


@dataclass(frozen=True)
class Drafter:
    generator: Generator
    corpus: Corpus
    prompt_builder: PromptBuilder = field(default_factory=lambda: PromptBuilder("zero_shot"))

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        corpus: Corpus | Path | str | None = None,
        endpoint: str | None = None,
        prompt: str | Path | None = None,
    ) -> Drafter:
        """The defaults are the served checkpoint and the default corpus."""
        server = resolve_endpoint(str(model) if model else None, endpoint)
        checkpoint = None if server else Checkpoint.open(model)
        prompt_builder = _create_prompt_builder(prompt, checkpoint)
        if not isinstance(corpus, Corpus):
            corpus = Corpus.open(Path(corpus)) if corpus else load_default_corpus()
        if server:
            from sdr_core.generators.endpoint import EndpointGenerator

            return cls(EndpointGenerator(server, findings_first=prompt_builder.is_checked), corpus, prompt_builder)
        from sdr_core.generators.local import LocalGenerator

        assert checkpoint
        # Loading a model briefly takes twice its size, so the smaller model loads first.
        get_default_encoder().load()
        return cls(LocalGenerator.load(checkpoint, corpus), corpus, prompt_builder)

    def warm_up(self) -> None:
        """Initialize everything that is loaded lazily. No request is sent to an endpoint."""
        settings = Settings(max_tokens=4)
        self._warm_up_scoring(settings)
        if self.generator.info.can_continue:
            radiograph = load_radiograph(sample_film())
            cues = self.prompt_builder.sample_cues(radiograph, settings)
            list(self._generate(radiograph, settings, cues, dict.fromkeys(range(settings.k), "")).steps)

    def draft(self, radiograph: Radiograph, settings: Settings | None = None, override: bool = False) -> Events:
        """Yield the events of one run. Closing the iterator cancels the run.

        Raises `InputError` for a film that the gate refuses, unless `override` is true.
        """
        if not override and (reason := objection(radiograph)):
            raise InputError(f"{reason} Pass override=True to draft from it anyway.")
        return self._stream_events(radiograph, settings or Settings())

    def finish(self, radiograph: Radiograph, run: Run, draft_index: int) -> Events:
        """Complete a pruned draft. Yields events to append to those of `run`, whose selection does not change."""
        if run.selected is None or draft_index not in (i for i, d in enumerate(run.drafts) if d.status == "pruned"):
            raise InputError(f"draft_index must identify a pruned draft of a finished run, got {draft_index}.")
        self._check_can_continue(run)
        settings = run.started.settings
        drafts = [replace(d, status=None) if index == draft_index else d for index, d in enumerate(run.drafts)]
        cues = self.prompt_builder.sample_cues(radiograph, settings)
        stream = self._generate(radiograph, settings, cues, {draft_index: drafts[draft_index].text})
        loop = DraftingLoop(run.started, self.corpus, drafts)
        yield from loop.run(stream, Selection(run.selected.draft, run.selected.distances))

    def draft_unpruned(self, radiograph: Radiograph, run: Run) -> Events:
        """Yield the events of `run` without pruning, for `replay_run`. The seed reproduces every draft."""
        self._check_can_continue(run)
        return self._stream_events(radiograph, replace(run.started.settings, policy=Policy.OFF))

    def _check_can_continue(self, run: Run) -> None:
        if not self.generator.info.can_continue or self.generator.info.name != run.started.model.name:
            raise InputError(f"The model {self.generator.info.name} cannot continue the drafts of this run.")

    def _warm_up_scoring(self, settings: Settings) -> None:
        sentences = [Sentence(section, "This sentence is in no corpus.") for section in Section]
        self.corpus.match_sentences(sentences, settings.cost)
        for sentence in sentences:
            self.corpus.compute_sentence_distance(sentence, settings.cost)

    def _stream_events(self, radiograph: Radiograph, settings: Settings) -> Events:
        started = Started(self.generator.info, self.corpus.name, settings)
        yield started
        if not self.generator.info.can_continue:
            # A server does not wait between steps, so its drafts would finish unpruned while the encoder loads.
            self._warm_up_scoring(settings)
        cues = self.prompt_builder.sample_cues(radiograph, settings)
        stream = self._generate(radiograph, settings, cues, dict.fromkeys(range(settings.k), ""))
        yield from DraftingLoop(started, self.corpus, [self._create_draft(cue) for cue in cues]).run(stream)

    def _create_draft(self, cue: Cue) -> Draft:
        regions = tuple(region for cued in cue.findings for region in cued.regions)
        is_checked = self.prompt_builder.is_checked
        return Draft(
            cue=cue.names, ruled_out=cue.ruled_out if is_checked else (), regions=regions, is_checked=is_checked
        )

    def _generate(
        self, radiograph: Radiograph, settings: Settings, cues: list[Cue], prefixes: Mapping[int, str]
    ) -> DeltaStream:
        template, is_checked = self.prompt_builder.template, self.prompt_builder.is_checked
        requests = {
            index: GenerationRequest(format_prompt(template, cues[index]), cues[index] if is_checked else None, prefix)
            for index, prefix in prefixes.items()
        }
        return self.generator.generate(radiograph, requests, settings)


def _create_prompt_builder(prompt: str | Path | None, checkpoint: Checkpoint | None) -> PromptBuilder:
    template = prompt or (checkpoint.template if checkpoint else "zero_shot")
    # Behind an endpoint, only the prompt identifies the adapter.
    writer = checkpoint or _find_prompt_checkpoint(template)
    screener = None
    if needs_screener(read_template(template)):
        screener = (writer and writer.screener) or Checkpoint.open().screener
    return PromptBuilder(template, screener, is_checked=bool(writer and writer.is_calibrated))


def _find_prompt_checkpoint(template: str | Path) -> Checkpoint | None:
    """The checkpoint whose prompt file `template` is, or the served one if `template` is a copy of its prompt."""
    path = Path(template)
    if path.name == PROMPT_FILE and (path.parent / METADATA_FILE).exists():
        return Checkpoint.open(path.parent.resolve())
    served = Checkpoint.open()
    return served if read_template(template) == read_template(served.template) else None
