# Create a Slack app from this manifest, with your server's address in place of podberth.example.com.
display_information:
  name: podberth
  description: Tells where a Kubernetes workload can run, why it cannot, and what to change
features:
  bot_user:
    display_name: podberth
  slash_commands:
    - command: /podberth
      url: https://podberth.example.com/chat/slack
      description: Ask why a workload is pending, or where it can run
      usage_hint: why is checkout pending in prod
      should_escape: false
oauth_config:
  scopes:
    bot:
      - commands
      # Only for notices.
      - incoming-webhook
settings:
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
