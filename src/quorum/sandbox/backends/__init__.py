"""Each back end turns a `Policy` into one system's sandbox. `choose` picks among them."""
