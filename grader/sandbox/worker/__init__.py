"""The untrusted side: the process that runs student code. It never imports `client`."""
