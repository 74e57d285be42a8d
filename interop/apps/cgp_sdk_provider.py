"""The least provider on the Python CGP SDK. Whatever it fails is the SDK's doing."""

from contextgraph_sdk import run_stdio_provider

FRAME = {"id": "a", "kind": "fact", "title": "A", "content": "four", "score": 1, "token_cost": 1, "citation_label": "a"}


class OneFact:
    def info(self):
        return {"name": "one-fact", "version": "1", "data_flow": {"reads": True, "writes": False, "egress": False}}

    def capabilities(self):
        return {"query": {"kinds": ["fact"]}, "correlation": True}

    def query(self, query):
        fits = query["max_frames"] > 0 and query["max_tokens"] > 0 and "fact" in (query.get("kinds") or ["fact"])
        return {"frames": [FRAME] if fits else [], "truncated": not fits}


run_stdio_provider(OneFact())
