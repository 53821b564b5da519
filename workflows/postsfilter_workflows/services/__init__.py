"""Operations on stored workflows and runs, which the API, the pages and the engine share."""
