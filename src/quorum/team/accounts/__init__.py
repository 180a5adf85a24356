"""People, organisations and the ways in. Pages, the REST API and commands all call these."""
