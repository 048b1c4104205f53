"""File readers, fitting, evaluation, reports and the simulated facility."""
