from mrl_ros.cli.main import main

main(prog_name="mrl")
