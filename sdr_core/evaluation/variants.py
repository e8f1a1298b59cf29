"""The pruning and selection settings that an evaluation compares, all replayed from the same drafts."""

from dataclasses import replace

from sdr_core.settings import Aggregate, Cost, Metric, Policy, Rule, Settings

DEFAULT, UNPRUNED, RANDOM = "Default: clinical rule, pruned", "Clinical rule, not pruned", "Random draft"


def build_main_variants(k: int) -> dict[str, Settings]:
    """The variants that every model is scored with."""
    default = Settings(k=k, seed=0)
    unpruned = replace(default, policy=Policy.OFF)
    return {DEFAULT: default, UNPRUNED: unpruned, RANDOM: replace(unpruned, rule=Rule.RANDOM)}


def build_rule_variants(k: int) -> dict[str, Settings]:
    """Every rule with every metric and cost. Only the published method prunes."""
    unpruned = build_main_variants(k)[UNPRUNED]
    variants = {
        f"{rule.title()} rule, {metric.title()}, {cost} cost": replace(unpruned, rule=rule, metric=metric, cost=cost)
        for rule in (Rule.CLINICAL, Rule.CONSENSUS, Rule.CORPUS)
        for metric in Metric
        for cost in Cost
    }
    for aggregate in (Aggregate.MIN, Aggregate.KNN):
        settings = replace(_build_published_settings(k), aggregate=aggregate, policy=Policy.OFF)
        variants[f"Corpus rule ({aggregate}), Chamfer, cosine cost"] = settings
    variants["As published: corpus rule, cosine cost, pruned by threshold"] = _build_published_settings(k)
    return {name: settings for name, settings in variants.items() if settings != unpruned}


def build_k_sweep(k: int) -> dict[str, list[Settings]]:
    main = build_main_variants(k)
    curves = {
        DEFAULT: main[DEFAULT],
        UNPRUNED: main[UNPRUNED],
        "Corpus rule, cosine cost": replace(_build_published_settings(k), policy=Policy.OFF),
    }
    counts = sorted({2**power for power in range(k.bit_length())} | {k})
    return {name: [replace(settings, k=count) for count in counts] for name, settings in curves.items()}


def build_pruning_sweep(k: int) -> dict[str, list[Settings]]:
    """The default policy by its margin, and the published one by its threshold."""
    default, published = build_main_variants(k)[DEFAULT], _build_published_settings(k)
    return {
        DEFAULT: [replace(default, margin=margin) for margin in (default.margin, 0.005, 0.01, 0.02, 0.05)],
        "As published": [replace(published, threshold=default.threshold * share) for share in (0, 0.1, 0.25, 1)],
    }


def _build_published_settings(k: int) -> Settings:
    return Settings(k=k, seed=0, rule=Rule.CORPUS, cost=Cost.COSINE, policy=Policy.THRESHOLD)
