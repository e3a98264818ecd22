"""Workers' devices, jobs and leases."""
