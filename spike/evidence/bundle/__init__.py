"""The bundle: the folder of evidence that a verdict leaves. One that is read may come from a hostile stranger."""
