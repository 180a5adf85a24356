"""Optional plan coordination: agents declare before they write, and a person rules on clashes."""
