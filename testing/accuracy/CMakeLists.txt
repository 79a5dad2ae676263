# The accuracy of emulation.
