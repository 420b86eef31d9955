"""CEL, as the API server evaluates it in CRDs and admission policies."""
