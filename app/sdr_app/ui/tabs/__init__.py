"""One module for each tab. `sdr_app.ui.blocks.TABS` lists them."""
