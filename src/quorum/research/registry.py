"""Lists the sources in the digest's order. A new source needs its own file and a line here."""

from quorum.research.sources import arxiv, context7, europepmc, github, huggingface, openalex

SOURCES = {
    "arxiv": arxiv.SOURCE,
    "openalex": openalex.SOURCE,
    "europepmc": europepmc.SOURCE,
    "context7": context7.SOURCE,
    "github": github.SOURCE,
    "huggingface": huggingface.SOURCE,
}
