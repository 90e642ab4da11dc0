"""From bags of members to a Network, with its intervals and facts."""
