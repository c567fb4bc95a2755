from factions.cli import main

main(prog_name="factions")
