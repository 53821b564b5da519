"""Fields that the state does not model, which are there to give answers their real shape and size."""


def constants(null="", false="", true="", zero="", empty="", blank=""):
    """Each argument names the fields that have that value. `empty` is [] and `blank` is ""."""
    pairs = ((null, None), (false, False), (true, True), (zero, 0), (empty, ()), (blank, ""))
    return {name: value for names, value in pairs for name in names.split()}
