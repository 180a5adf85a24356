"""The sources, in the digest's order. A new one is one file and one line here."""

from quorum.research.sources import arxiv, context7, europepmc, github, huggingface, openalex

SOURCES = {
    "arxiv": arxiv.SOURCE,
    "openalex": openalex.SOURCE,
    "europepmc": europepmc.SOURCE,
    "context7": context7.SOURCE,
    "github": github.SOURCE,
    "huggingface": huggingface.SOURCE,
}
