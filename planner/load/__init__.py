"""An Application or flags, made into two Releases and a Cluster."""
