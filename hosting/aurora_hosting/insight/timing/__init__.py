"""Works out how long runs take, and what will run when."""
