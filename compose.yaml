# See docs/container.md.
services:
  nirscene:
    build:
      context: .
      dockerfile: Containerfile
    hostname: nirscene # the device's name in Home Assistant
    restart: unless-stopped
    init: true
    stop_grace_period: 30s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["8080:8080"]
    volumes: ["data:/data"]
    environment:
      TZ: ${TZ:-UTC}
    # For a USB camera. 44 is the group that owns it on Debian and Ubuntu.
    # devices: [/dev/video0]
    # group_add: ["44"]

volumes:
  data:
