"""The likeliest missing ties: many scores for a pair, blended by weights learned on hidden ties."""
