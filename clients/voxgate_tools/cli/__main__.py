from voxgate_tools.cli import main

main(prog_name="voxgate")
